//! What a replica does with the requests on its two ports.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{HEARTBEAT, Replica, Role, STARTED, preflight, scrape};
use crate::net::forward::Forwarder;
use crate::net::listen::{Caller, last_on_its_connection, plain, read_body, respond};
use crate::review::{Answer, Hook, Refusal, Review};
use crate::settings::Mode;
use crate::timing::TICK;
use crate::webhook::secret::is_among;

impl Replica {
    /// Answers a request on the TLS port.
    pub async fn handle(self: Arc<Self>, caller: Caller, request: Request<Incoming>) -> Response<Bytes> {
        let _in_flight = self.in_flight.subscribe();
        let response = match request.uri().path() {
            STARTED | HEARTBEAT if caller == Caller::Replica => {
                self.answer_follower(request).await.unwrap_or_else(|| plain(StatusCode::SERVICE_UNAVAILABLE))
            }
            _ => self.answer_review(caller, request).await,
        };
        // The API server keeps using an open connection, whatever the Service's endpoints are.
        if self.context.stopping.is_cancelled() { last_on_its_connection(response) } else { response }
    }

    /// Answers a request on the plain port.
    pub fn handle_health(&self, path: &str) -> Response<UnsyncBoxBody<Bytes, Infallible>> {
        let context = &self.context;
        let status = match path {
            "/healthz" => StatusCode::OK,
            "/readyz" if context.ready.load(Ordering::Relaxed) && !context.stopping.is_cancelled() => StatusCode::OK,
            "/readyz" => StatusCode::SERVICE_UNAVAILABLE,
            "/metrics" => {
                let frames = scrape::pieces(context, self.term().as_ref()).map(|piece| Ok(Frame::data(piece.into())));
                let body = StreamBody::new(futures::stream::iter(frames));
                return respond(StatusCode::OK, scrape::CONTENT_TYPE, body.boxed_unsync());
            }
            _ => StatusCode::NOT_FOUND,
        };
        plain(status).map(|text| Full::new(text).boxed_unsync())
    }

    /// `None` unless this replica leads, and is ready to.
    async fn answer_follower(&self, request: Request<Incoming>) -> Option<Response<Bytes>> {
        let term = self.term()?;
        if request.uri().path() == STARTED {
            return term.greet().then(|| plain(StatusCode::OK));
        }
        let (body, _permit) = read_body(request.into_body(), Caller::Replica).await.ok()?;
        let reply = term.answer_heartbeat(serde_json::from_slice(&body).ok()?).await;
        Some(respond(StatusCode::OK, "application/json", json!(reply).to_string().into()))
    }

    async fn answer_review(&self, mut caller: Caller, request: Request<Incoming>) -> Response<Bytes> {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let (Some((secret, hook)), &Method::POST) = (Hook::of(path), &head.method) else {
            return plain(StatusCode::NOT_FOUND);
        };
        let is_known = is_among(secret, &self.answered_secrets.lock());
        if is_known && caller == Caller::Stranger {
            caller = Caller::Known;
        }
        // Until a leader has checked the secret, no answer may make the connection a known one.
        let (body, _permit) = match read_body(body, caller).await {
            Ok(read) => read,
            Err(cause) => return last_on_its_connection(self.reply("", hook, Refusal::Malformed(cause.into()).into())),
        };
        if let Some(answer) = preflight::answer(hook, head.extensions.get()) {
            return last_on_its_connection(self.reply_to(&body, hook, answer));
        }
        let started = Instant::now();
        let routed = timeout(hook.patience(self.context.mode), self.route(caller, path, secret, hook, &body)).await;
        self.context.metrics.review_duration.observe(started.elapsed().as_secs_f64());
        let Ok(response) = routed else {
            let response = self.reply_to(&body, hook, hook.not_ready());
            return if caller == Caller::Stranger { last_on_its_connection(response) } else { response };
        };
        if !is_known && response.status().is_success() {
            let mut secrets = self.answered_secrets.lock();
            secrets.insert(0, secret.into());
            secrets.truncate(4);
        }
        response
    }

    /// Holds a review through changes of leader, until one has answered it.
    async fn route(&self, caller: Caller, path: &str, secret: &str, hook: Hook<'_>, body: &Bytes) -> Response<Bytes> {
        let mut roles = self.role.subscribe();
        loop {
            let role = roles.borrow_and_update().clone();
            let attempt = async {
                match &role {
                    Role::Leading(term) if !term.accepts(secret).await => plain(StatusCode::NOT_FOUND),
                    Role::Leading(term) => match Review::parse(body) {
                        Ok(review) => self.reply(&review.uid, hook, term.answer(hook, &review).await),
                        Err(refusal) => self.reply("", hook, refusal.into()),
                    },
                    _ if caller == Caller::Replica => plain(StatusCode::SERVICE_UNAVAILABLE),
                    Role::Following(forwarder) => self.forward_review(forwarder, path, body).await,
                    Role::Waiting => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                response = attempt => return response,
                _ = roles.changed() => {}
            }
        }
    }

    async fn forward_review(&self, forwarder: &Forwarder, path: &str, body: &Bytes) -> Response<Bytes> {
        loop {
            match self.forward(forwarder, path, body.clone()).await {
                Ok(response) => {
                    self.context.metrics.forwarded.inc();
                    return response;
                }
                Err(error) => tracing::debug!(error, "cannot forward a review"),
            }
            sleep(TICK).await;
        }
    }

    fn reply_to(&self, body: &[u8], hook: Hook<'_>, answer: Answer) -> Response<Bytes> {
        match Review::parse(body) {
            Ok(review) => self.reply(&review.uid, hook, answer),
            Err(refusal) => self.reply("", hook, refusal.into()),
        }
    }

    fn reply(&self, uid: &str, hook: Hook<'_>, answer: Answer) -> Response<Bytes> {
        let only_warns = self.context.mode == Mode::Warn && !matches!(hook, Hook::Probe(_)) && !uid.is_empty();
        if matches!(hook, Hook::Enforce | Hook::Trial) {
            self.context.metrics.count_decision(match &answer.refusal {
                None if answer.would_refuse.is_empty() => "allowed",
                None => "warned",
                Some(Refusal::Retry { .. } | Refusal::AlreadyExists { .. }) if only_warns => "allowed",
                Some(_) if only_warns => "warned",
                Some(Refusal::Forbidden(_) | Refusal::Invalid(_) | Refusal::AlreadyExists { .. }) => "denied",
                Some(Refusal::Retry { .. }) => "retry",
                Some(Refusal::Malformed(_)) => "malformed",
            });
        }
        let answer = if only_warns { answer.into_warning() } else { answer };
        respond(StatusCode::OK, "application/json", answer.encode(uid).into())
    }
}
