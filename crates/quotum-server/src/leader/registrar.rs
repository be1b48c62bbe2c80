//! Keeps the webhook configurations in step with the quotas, and proves with a dry run that they are in force.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use quotum_cluster::Error;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{TICK, Term, pause_after};
use crate::clock;
use crate::home::{MUTATING, Stored, VALIDATING};
use crate::settings::Mode;
use crate::webhook::configuration::{ENFORCING_HOOK, Manifests, PROBE_LABEL, Registration, SECRETS_ANNOTATION, Scope};
use crate::webhook::secret::{Secrets, random_token};

/// How often the configurations are checked for changes by others, and probed again.
const AUDIT_EVERY: Duration = Duration::from_secs(5);
/// Probes must fail for this long before the webhook counts as unreachable.
const UNREACHABLE_AFTER: Duration = Duration::from_secs(8);

struct Written {
    registration: Registration,
    nonce: String,
    /// Of the mutating and the validating configuration.
    versions: [Option<String>; 2],
    confirmed: bool,
}

struct Registrar<'a> {
    term: &'a Term,
    /// The wanted scope, and the directory's revision that it was computed at.
    scope: (u64, Arc<Scope>),
    fail_closed: bool,
    written: Option<Written>,
    audited: Instant,
    failing_since: Option<Instant>,
}

pub async fn keep_registered(term: Arc<Term>) {
    let mut registrar = loop {
        match Registrar::resume(&term).await {
            Ok(registrar) => break registrar,
            Err(error) => pause_after("read the webhook configuration", &error).await,
        }
    };
    term.wait_for_directory().await;
    loop {
        let started = Instant::now();
        match registrar.step().await {
            // Every write makes each API server load the configuration again, so a busy cluster gets fewer.
            Ok(()) => sleep((started.elapsed() * 2).clamp(TICK, TICK * 20)).await,
            Err(error) => pause_after("register the webhook", &error).await,
        }
    }
}

impl<'a> Registrar<'a> {
    /// Carries on from the last leader: its secrets stay good for now, and what failed closed stays closed.
    async fn resume(term: &'a Term) -> Result<Self, Error> {
        let stored = term.home().find::<Value>(VALIDATING).await?.unwrap_or_default();
        let secrets = stored["metadata"]["annotations"][SECRETS_ANNOTATION].as_str().unwrap_or_default();
        *term.secrets.lock() = Some(Secrets::after(secrets, clock::now()));
        term.progress.notify_waiters();
        let mut hooks = stored["webhooks"].as_array().into_iter().flatten();
        let was_closed = hooks.any(|hook| hook["name"] == ENFORCING_HOOK && hook["failurePolicy"] == "Fail");
        Ok(Self {
            term,
            scope: (0, Arc::default()),
            fail_closed: was_closed && term.replica.mode == Mode::Enforce,
            written: None,
            audited: Instant::now(),
            failing_since: None,
        })
    }

    async fn step(&mut self) -> Result<(), Error> {
        let audit = self.audited.elapsed() >= AUDIT_EVERY;
        if audit && let Some(written) = &self.written {
            self.audited = Instant::now();
            if self.stored_versions().await? != written.versions {
                tracing::warn!("the webhook configuration was changed or deleted; restoring it");
                self.written = None;
            }
        }
        let wanted = self.wanted();
        if self.written.as_ref().is_none_or(|written| written.registration != wanted) {
            self.written = None;
            self.written = self.write(wanted).await?;
        }
        if let Some(written) = self.written.as_ref().filter(|written| audit || !written.confirmed) {
            let reached = self.probe(&written.nonce).await?;
            if reached { self.reached() } else { self.missed() }
        }
        Ok(())
    }

    fn wanted(&mut self) -> Registration {
        let mut state = self.term.state.lock();
        if state.directory.revision != self.scope.0 {
            self.scope = (state.directory.revision, Arc::new(state.wanted_scope()));
            // From here on no status may promise what this scope is about to give up.
            if let Some(confirmed) = &mut state.confirmed {
                confirmed.narrow(&self.scope.1);
            }
        }
        drop(state);
        let mut secrets = self.term.secrets.lock();
        let secrets = secrets.as_mut().expect("set on resuming");
        secrets.advance(clock::now());
        Registration {
            scope: self.scope.1.clone(),
            secret: secrets.current().into(),
            accepted_secrets: secrets.stored(),
            ca_bundle: self.term.replica.tls.borrow().ca_bundle.clone(),
            fail_closed: self.fail_closed,
        }
    }

    async fn stored_versions(&self) -> Result<[Option<String>; 2], Error> {
        let version = async |path| match self.term.home().cluster.get_metadata::<Stored>(path).await {
            Err(Error::NotFound(_)) => Ok(None),
            stored => stored.map(|stored| Some(stored.metadata.resource_version)),
        };
        Ok([version(MUTATING).await?, version(VALIDATING).await?])
    }

    async fn write(&self, registration: Registration) -> Result<Option<Written>, Error> {
        // Read first, then check the lease: a leader that was paused in between has stale versions, and fails.
        let [mutating, validating] = self.stored_versions().await?;
        if !self.term.holds_lease() {
            return Ok(None);
        }
        let replica = &self.term.replica;
        let manifests = Manifests {
            registration: &registration,
            home: &replica.home,
            endpoint: &replica.endpoint,
            mode: replica.mode,
        };
        let nonce = random_token();
        let store = async |path, manifest: Value| {
            // Applying would keep what others have added, but it is the only create that RBAC can limit to one name.
            let stored: Stored = match manifest["metadata"]["resourceVersion"] {
                Value::Null => replica.home.cluster.apply(path, &manifest).await?,
                _ => replica.home.cluster.replace(path, &manifest).await?,
            };
            Ok::<_, Error>(Some(stored.metadata.resource_version))
        };
        let versions = [
            store(MUTATING, manifests.mutating(mutating.as_deref())).await?,
            store(VALIDATING, manifests.validating(validating.as_deref(), &nonce)).await?,
        ];
        replica.ready.store(true, Ordering::Relaxed);
        Ok(Some(Written { registration, nonce, versions, confirmed: false }))
    }

    /// Whether a dry run through the API server is refused by this revision's probe hook.
    async fn probe(&self, nonce: &str) -> Result<bool, Error> {
        let home = self.term.home();
        let lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": "quotum-probe", "labels": {PROBE_LABEL: "true"}},
        });
        match home.cluster.create::<Stored>(&format!("{}?dryRun=All", home.leases()), &lease).await {
            Ok(_) => Ok(false),
            Err(Error::Status { code: 400, message }) => Ok(message.ends_with(nonce)),
            Err(error) => Err(error),
        }
    }

    fn reached(&mut self) {
        let Some(written) = &mut self.written else { return };
        written.confirmed = true;
        self.failing_since = None;
        let wants_closed = self.term.replica.mode == Mode::Enforce;
        let mut state = self.term.state.lock();
        let was_unreachable = state.set_unreachable(false);
        if written.registration.fail_closed == wants_closed {
            state.confirm(&written.registration.scope);
        }
        drop(state);
        self.fail_closed = wants_closed;
        if let Some(secrets) = &mut *self.term.secrets.lock() {
            secrets.confirm(clock::now());
            if was_unreachable {
                tracing::info!("the API server reaches the webhook again");
                secrets.rotate_soon();
            }
        }
    }

    fn missed(&mut self) {
        if let Some(written) = &mut self.written {
            written.confirmed = false;
        }
        let failing = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        if failing >= UNREACHABLE_AFTER && self.term.state.lock().set_unreachable(true) {
            let host = self.term.replica.endpoint.host(&self.term.home().namespace);
            tracing::error!(host, "the API server cannot reach the webhook; check --url, firewalls and certificates");
        }
    }
}
