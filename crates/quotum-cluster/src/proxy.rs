//! Which proxy leads to the API server, by the rules of kubectl's HTTP client.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use crate::Error;

/// The proxy for `server`. A kubeconfig's `proxy-url` always applies; the variables apply only without one.
pub(crate) fn choose(
    server: &Uri,
    proxy_url: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Error> {
    if let Some(url) = proxy_url.filter(|url| !url.is_empty()) {
        return parse(url, "the kubeconfig's proxy-url").map(Some);
    }
    let setting = |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty());
    let (name, default_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let Some(url) = setting(name) else { return Ok(None) };
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(default_port);
    let exemptions = setting("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_loopback(&host) || exemptions.split(',').any(|entry| exempts(entry.trim(), &host, port)) {
        return Ok(None);
    }
    parse(&url, name).map(Some)
}

/// A bare `host:port` is an HTTP proxy. The error leaves out the URL, which may hold a password.
fn parse(url: &str, source: &str) -> Result<Uri, Error> {
    let invalid = || Error::Config(format!("{source} must be a URL that begins with http://, https:// or socks5://"));
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let scheme = scheme.to_lowercase();
    let default_port = match scheme.as_str() {
        "http" => 80,
        "https" => 443,
        "socks5" | "socks5h" => 1080,
        _ => return Err(invalid()),
    };
    let url: Uri = format!("{scheme}://{rest}").parse().map_err(|_| invalid())?;
    match url.authority() {
        Some(authority) if authority.port().is_none() => {
            format!("{scheme}://{authority}:{default_port}").parse().map_err(|_| invalid())
        }
        _ => Ok(url),
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Whether one entry of `NO_PROXY` covers the server. An entry that means nothing covers nothing.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    if let Ok(listed) = entry.parse::<IpAddr>() {
        return address == Some(listed);
    }
    let (name, listed_port) = entry.rsplit_once(':').unwrap_or((entry, ""));
    if name.is_empty() || !(listed_port.is_empty() || listed_port == port.to_string()) {
        return false;
    }
    if address.is_some() {
        return name.trim_matches(['[', ']']).parse().ok() == address;
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => is_under(host, domain),
        None => host == name || is_under(host, name),
    }
}

fn is_under(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, proxy_url: Option<&str>, variables: &[(&str, &str)]) -> Option<String> {
        let variable =
            |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).into());
        choose(&server.parse().unwrap(), proxy_url, variable).unwrap().map(|proxy| proxy.to_string())
    }

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, exempt, proxied) in [
            ("https://api.corp.example", "corp.example", "orp.example"),
            ("https://api.corp.example", ".corp.example", ".api.corp.example"),
            ("https://api.corp.example", "*.CORP.example", "*corp.example"),
            ("https://API.corp.example", "other, ,,api.corp.example ,", "other, ,,"),
            ("https://api.corp.example", "corp.example:443", "corp.example:6443"),
            ("https://api.corp.example:6443", "a/b,:,*", "a/b,:,:6443"),
            ("https://192.0.2.7:6443", "192.0.2.1/24", "192.0.3.0/24"),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", ".2.7,192.0.2.7:443"),
            ("https://[2001:db8::1]", "2001:db8:0::1", "2001:db8::2"),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", "[2001:db8::1]:443"),
        ] {
            let with = |list| chosen(server, None, &[("HTTPS_PROXY", "proxy:3128"), ("no_proxy", list)]);
            assert_eq!(with(exempt), None, "{exempt}");
            assert_eq!(with(proxied).as_deref(), Some("http://proxy:3128/"), "{proxied}");
        }
    }

    #[test]
    fn each_scheme_has_its_variable_and_loopback_has_none() {
        let variables = [("HTTPS_PROXY", ""), ("https_proxy", "socks5://ada:pw@secure"), ("HTTP_PROXY", "plain:8080")];
        assert_eq!(chosen("https://api.example", None, &variables).unwrap(), "socks5://ada:pw@secure:1080/");
        assert_eq!(chosen("http://api.example", None, &variables).unwrap(), "http://plain:8080/");
        for server in ["https://localhost:6443", "https://127.0.0.9", "https://[::1]"] {
            assert_eq!(chosen(server, None, &variables), None);
        }
    }

    #[test]
    fn the_kubeconfig_s_proxy_has_no_exemptions() {
        let variables = [("HTTPS_PROXY", "other:1"), ("NO_PROXY", "*")];
        assert_eq!(chosen("https://127.0.0.1", Some("http://own:3128"), &variables).unwrap(), "http://own:3128/");
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        let error = choose(&"https://api.example".parse().unwrap(), Some("ftp://ada:swordfish@proxy"), |_| None);
        let expected = "the kubeconfig's proxy-url must be a URL that begins with http://, https:// or socks5://";
        assert_eq!(error.unwrap_err().to_string(), expected);
    }
}
