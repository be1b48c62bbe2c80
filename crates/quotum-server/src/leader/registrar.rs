//! Keeps the webhook configurations in step with the quotas, and proves with a dry run that they are in force.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use k8s_openapi::Metadata;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quotum_cluster::{Backoff, Error};
use serde::Serialize;
use tokio::time::sleep;

use super::Term;
use crate::cache::scope::Scope;
use crate::clock;
use crate::home::{Identity, MUTATING, Stored, VALIDATING};
use crate::net::certificates::split_bundle;
use crate::settings::Mode;
use crate::timing::{BACKOFF, TICK, pause_after};
use crate::webhook::configuration::{Configurations, Registration};
use crate::webhook::probe::{self, Outcome, UNREACHABLE_AFTER};
use crate::webhook::registered::Registered;
use crate::webhook::secret::{Secrets, random_token};

/// How often the configurations are checked for changes by others, and probed again.
const AUDIT_EVERY: Duration = Duration::from_secs(5);
/// The first probe after a write often comes before the API server has loaded it.
const PROBE_BACKOFF: Backoff = Backoff::new(TICK, Duration::from_secs(8));
/// Between the restorations of a configuration that someone else keeps changing.
const RESTORE_BACKOFF: Backoff = Backoff::new(Duration::from_secs(20), Duration::from_mins(5));
/// An editor that has left the configuration alone for this long is taken to have stopped.
const CALM_AFTER: Duration = Duration::from_mins(10);

struct Written {
    registration: Registration,
    nonce: String,
    /// The mutating and the validating configuration.
    stored: [Identity; 2],
}

struct Registrar<'a> {
    term: &'a Term,
    /// The wanted scope, and the directory's revision that it was computed at.
    scope: (u64, Arc<Scope>),
    fail_closed: bool,
    written: Option<Written>,
    next_audit: Instant,
    next_probe: Instant,
    probe_backoff: Backoff,
    failing_since: Option<Instant>,
    next_restore: Instant,
    restore_backoff: Backoff,
}

/// Never returns.
pub async fn keep_registered(term: Arc<Term>) {
    let mut backoff = BACKOFF;
    let mut registrar = loop {
        match Registered::read(term.home()).await {
            Ok(registered) => break Registrar::resume(&term, registered),
            Err(error) => pause_after("read the webhook configuration", &error, &mut backoff).await,
        }
    };
    term.wait_for_directory().await;
    loop {
        let started = Instant::now();
        match registrar.step().await {
            Ok(()) => {
                backoff.reset();
                // Every write makes each API server load the configuration again, so a busy cluster gets fewer.
                sleep((started.elapsed() * 2).clamp(TICK, TICK * 20)).await;
            }
            Err(error) => pause_after("register the webhook", &error, &mut backoff).await,
        }
    }
}

impl<'a> Registrar<'a> {
    /// Carries on from the last leader: what it accepted and trusted stays good for now, and what was closed stays so.
    fn resume(term: &'a Term, registered: Option<Registered>) -> Self {
        let now = clock::now();
        let secrets = registered.as_ref().map(|registered| registered.secrets.as_str());
        *term.secrets.lock() = Some(Secrets::after(secrets.unwrap_or_default(), now));
        if let Some(registered) = &registered {
            let mut followers = term.followers.lock();
            followers.authorities.touch(split_bundle(&registered.ca_bundle), now);
            followers.hosts.touch([registered.endpoint.host(&term.home().namespace)], now);
        }
        term.cache().change(|state| {
            for add_on in registered.iter().flat_map(|registered| &registered.add_ons) {
                state.add_ons.remember(add_on, now);
            }
        });
        Self {
            term,
            scope: (0, Arc::default()),
            fail_closed: term.context.mode == Mode::Enforce && registered.is_some_and(|found| found.fails_closed),
            written: None,
            next_audit: Instant::now() + AUDIT_EVERY,
            next_probe: Instant::now(),
            probe_backoff: PROBE_BACKOFF,
            failing_since: None,
            next_restore: Instant::now(),
            restore_backoff: RESTORE_BACKOFF,
        }
    }

    async fn step(&mut self) -> Result<(), Error> {
        if Instant::now() >= self.next_audit {
            self.next_audit = Instant::now() + AUDIT_EVERY;
            self.audit().await?;
        }
        let wanted = self.wanted();
        if self.written.as_ref().is_none_or(|written| written.registration != wanted) {
            self.written = None;
            self.written = self.write(wanted).await?;
            if !self.term.cache().state.lock().webhook.unreachable {
                self.probe_backoff.reset();
                self.next_probe = Instant::now();
            }
        }
        if let Some(written) = &self.written
            && Instant::now() >= self.next_probe
        {
            match probe::registered(self.term.home()).await? {
                Outcome::Reached(message) if message.ends_with(&written.nonce) => self.reached(),
                _ => self.missed(),
            }
        }
        Ok(())
    }

    /// Clears `written`, so that a configuration that someone has deleted or changed is rewritten. Changes back off.
    async fn audit(&mut self) -> Result<(), Error> {
        let Some(written) = &self.written else { return Ok(()) };
        let now = Instant::now();
        let [Some(mutating), Some(validating)] = self.read_stored().await? else {
            tracing::warn!("the webhook configuration was deleted; restoring it");
            self.written = None;
            return Ok(());
        };
        let stored = [mutating, validating];
        if stored == written.stored {
            if now >= self.next_restore + CALM_AFTER {
                self.restore_backoff.reset();
            }
        } else if now >= self.next_restore {
            tracing::warn!("the webhook configuration was changed by someone else; restoring it");
            self.next_restore = now + self.restore_backoff.next_delay();
            self.written = None;
        } else {
            // A change to the metadata alone leaves the generation as it was.
            let edited = stored.iter().zip(&written.stored).any(|(is, was)| is.generation != was.generation);
            self.term.cache().state.lock().update_webhook(|webhook| webhook.edited = edited);
        }
        Ok(())
    }

    fn wanted(&mut self) -> Registration {
        let (context, now) = (&self.term.context, clock::now());
        let mut state = context.cache.state.lock();
        if state.directory.revision != self.scope.0 {
            self.scope = (state.directory.revision, Arc::new(Scope::wanted(&state.directory, &state.ledger)));
            // From here on no status may promise what this scope is about to give up.
            if let Some(confirmed) = &mut state.confirmed {
                confirmed.narrow(&self.scope.1);
            }
        }
        let scope = self.scope.1.clone();
        let add_ons = state
            .add_ons
            .current(now)
            .filter(|add_on| scope.reaches(&add_on.namespace, Mode::Enforce))
            .cloned()
            .collect();
        drop(state);

        let mut followers = self.term.followers.lock();
        followers.authorities.touch(context.certificates.authorities(), now);
        let mut secrets = self.term.secrets.lock();
        let secrets = secrets.as_mut().expect("set on resuming");
        secrets.advance(now);
        Registration {
            scope,
            add_ons,
            secret: secrets.current().into(),
            accepted_secrets: secrets.stored(),
            ca_bundle: followers.authorities.texts().concat(),
            fail_closed: self.fail_closed,
            owner: context.home.owner.lock().as_ref().map(|owner| owner.uid.clone()),
        }
    }

    async fn read_stored(&self) -> Result<[Option<Identity>; 2], Error> {
        let home = self.term.home();
        Ok([home.find_identity(MUTATING).await?, home.find_identity(VALIDATING).await?])
    }

    async fn write(&self, registration: Registration) -> Result<Option<Written>, Error> {
        // Read first, then check the lease: a leader that was paused in between has stale versions, and fails.
        let [mutating, validating] = self.read_stored().await?.map(|found| found.map(|found| found.resource_version));
        if !self.term.holds_lease() {
            return Ok(None);
        }
        let context = &self.term.context;
        let (home, endpoint) = (&context.home, &context.endpoint);
        let (mode, allows_leaving) = (context.mode, context.allows_leaving);
        let (configurations, nonce) =
            (Configurations { registration: &registration, home, endpoint, mode, allows_leaving }, random_token());
        let stored = [
            self.store(MUTATING, configurations.mutating(mutating.as_deref())).await?,
            self.store(VALIDATING, configurations.validating(validating.as_deref(), &nonce)).await?,
        ];
        context.cache.state.lock().update_webhook(|webhook| webhook.edited = false);
        context.ready.store(true, Ordering::Relaxed);
        Ok(Some(Written { registration, nonce, stored }))
    }

    async fn store(&self, path: &str, object: impl Metadata<Ty = ObjectMeta> + Serialize) -> Result<Identity, Error> {
        let cluster = &self.term.home().cluster;
        // Applying would keep what others have added, but it is the only create that RBAC can limit to one name.
        let stored: Stored = match object.metadata().resource_version {
            None => cluster.apply(path, &object).await?,
            Some(_) => cluster.replace(path, &object).await?,
        };
        Ok(stored.metadata)
    }

    fn reached(&mut self) {
        let Some(written) = &self.written else { return };
        self.failing_since = None;
        self.probe_backoff.reset();
        self.next_probe = Instant::now() + AUDIT_EVERY;
        let wants_closed = self.term.context.mode == Mode::Enforce;
        let mut state = self.term.cache().state.lock();
        let was_unreachable = state.update_webhook(|webhook| webhook.unreachable = false);
        if written.registration.fail_closed == wants_closed {
            state.confirm(&written.registration.scope);
            state.confirmed_add_ons.clone_from(&written.registration.add_ons);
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
        self.next_probe = Instant::now() + self.probe_backoff.next_delay();
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        if failing_for >= UNREACHABLE_AFTER
            && self.term.cache().state.lock().update_webhook(|webhook| webhook.unreachable = true)
        {
            tracing::error!("{}", self.term.context.unreachable_message());
        }
    }
}
