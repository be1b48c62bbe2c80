//! The HTTP stack under the client.
//!
//! The library's own stack leaves Nagle's algorithm on, which holds up each connection's first request by 40 ms. It
//! also has no place for [`crate::plugin`], nor for the certificate rules of [`crate::tls`].

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Request, Uri, header};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::Config;
use kube::client::{Body, ConfigExt};
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower::filter::AsyncFilterLayer;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use tower_http::decompression::DecompressionLayer;

use crate::Error;
use crate::plugin::{Plugin, Stdin};

/// Opens a stream of bytes to the API server.
type Route = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

pub(crate) async fn client(mut config: Config, stdin: Stdin) -> Result<kube::Client, BoxError> {
    let exec = config.auth_info.exec.take();
    let credentials = config.auth_layer()?;
    let plugin = match exec {
        Some(exec) if credentials.is_none() => Some(Arc::new(Plugin::start(exec, stdin, &mut config.auth_info).await?)),
        _ => None,
    };
    let tls = crate::tls::settings(&mut config)?;
    let mut connector = TimeoutConnector::new(secured(route(&config, &tls)?, &config, &tls)?);
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_write_timeout(config.write_timeout);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(credentials)
        .option_layer(plugin.map(|plugin| AsyncFilterLayer::new(move |request| authorize(plugin.clone(), request))))
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(kube::Client::new(service, config.default_namespace))
}

async fn authorize(plugin: Arc<Plugin>, mut request: Request<Body>) -> Result<Request<Body>, Error> {
    if let Some(token) = plugin.authorization().await? {
        request.headers_mut().insert(header::AUTHORIZATION, token);
    }
    Ok(request)
}

fn route(config: &Config, tls: &ClientConfig) -> Result<Route, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = &config.proxy_url else {
        return Ok(Route::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    let login = login_of(proxy);
    if matches!(proxy.scheme_str(), Some("socks5" | "socks5h")) {
        let mut socks = SocksV5::new(proxy.clone(), tcp);
        if let Some((user, password)) = login {
            socks = socks.with_auth(user, password);
        }
        return Ok(Route::new(socks.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    }
    let mut tunnel = Tunnel::new(proxy.clone(), secured(tcp, config, tls)?);
    if let Some((user, password)) = login {
        tunnel =
            tunnel.with_auth(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))).try_into()?);
    }
    Ok(Route::new(tunnel.map_err(BoxError::from)))
}

/// The user and the password in a proxy's URL.
fn login_of(proxy: &Uri) -> Option<(String, String)> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}

/// Adds TLS to the connections that are for an `https` URL.
fn secured<C>(connector: C, config: &Config, tls: &ClientConfig) -> Result<HttpsConnector<C>, BoxError> {
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    Ok(https.enable_http1().wrap_connector(connector))
}
