//! AdmissionReview as it is sent and answered.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use compact_str::format_compact;
use quotum_engine::{Cause, Name, Object, Subject};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// How the user names of Kubernetes' own controllers begin.
pub const CONTROLLERS: [&str; 2] = ["system:serviceaccount:kube-system:", "system:kube-controller-manager"];

/// The `request` of a review. Objects stay unparsed until a hook needs them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review<'a> {
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow)]
    pub kind: KindName<'a>,
    #[serde(borrow)]
    pub resource: ResourceName<'a>,
    #[serde(borrow, default)]
    pub sub_resource: Cow<'a, str>,
    #[serde(borrow, default)]
    pub namespace: Cow<'a, str>,
    #[serde(borrow, default)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub object: &'a RawValue,
    #[serde(borrow)]
    pub old_object: Option<&'a RawValue>,
    #[serde(default)]
    pub dry_run: bool,
    #[serde(borrow)]
    user_info: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct KindName<'a> {
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
}

#[derive(Deserialize)]
pub struct ResourceName<'a> {
    #[serde(borrow, default)]
    pub group: Cow<'a, str>,
    #[serde(borrow, default)]
    pub version: Cow<'a, str>,
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// Nobody reads a warning that is sent to one.
    pub fn is_controller(&self) -> bool {
        CONTROLLERS.iter().any(|prefix| self.username.starts_with(prefix))
    }

    /// Whether it is a scheduler or a controller of the cluster's own, and no tenant.
    pub fn is_control_plane(&self) -> bool {
        self.is_controller()
            || self.username == "system:kube-scheduler"
            || self.groups.iter().any(|group| group == "system:masters")
    }
}

impl<'a> Review<'a> {
    /// Reads the body of an AdmissionReview.
    pub fn parse(body: &'a [u8]) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            request: Review<'a>,
        }
        let envelope = serde_json::from_slice::<Envelope>(body);
        envelope.map(|envelope| envelope.request).map_err(|error| Refusal::unreadable("review", &error))
    }

    /// The plural with its group.
    pub fn resource_name(&self) -> Name {
        let ResourceName { group, resource, .. } = &self.resource;
        if group.is_empty() { resource.as_ref().into() } else { format_compact!("{resource}.{group}") }
    }

    /// As in a manifest.
    pub fn api_version(&self) -> Name {
        let ResourceName { group, version, .. } = &self.resource;
        if group.is_empty() { version.as_ref().into() } else { format_compact!("{group}/{version}") }
    }

    /// Reads `object` or `old_object`.
    pub fn read(&self, raw: &RawValue) -> Result<Object, Refusal> {
        let object = Object::read_new(&self.api_version(), &self.kind.kind, raw);
        object.map_err(|error| Refusal::unreadable("object", &error))
    }

    /// The server's message for refusing the object of that name.
    pub fn wording(&self, name: &str, cause: Cause) -> String {
        Subject::new(&self.kind.kind, &self.resource_name(), name).refused(cause).to_string()
    }

    /// Who sent the request.
    pub fn user(&self) -> User {
        self.user_info.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }
}

/// Why a request is not allowed, by the reason that its client gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Forbidden(String),
    Invalid(String),
    Malformed(String),
    /// The server retries a generated name on this, as it does on its own.
    AlreadyExists {
        message: String,
        resource: Name,
        name: Name,
    },
    /// Clients send the request again, unseen by their users.
    Retry {
        message: String,
        seconds: u32,
    },
}

impl Refusal {
    /// Gives the place alone: the parser's own message can quote the value, which may be a Secret's.
    pub fn unreadable(what: &str, error: &serde_json::Error) -> Self {
        Self::Malformed(format!("the {what} is not valid at line {}, column {}", error.line(), error.column()))
    }

    fn status(&self) -> Value {
        let status = |code: u16, reason, message| json!({"code": code, "reason": reason, "message": message});
        match self {
            Self::Forbidden(message) => status(403, "Forbidden", message),
            Self::Invalid(message) => status(422, "Invalid", message),
            Self::Malformed(message) => status(400, "BadRequest", message),
            Self::AlreadyExists { message, resource, name } => {
                let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
                let mut status = status(409, "AlreadyExists", message);
                status["details"] = json!({"name": name, "group": group, "kind": plural});
                status
            }
            Self::Retry { message, seconds } => {
                let mut status = status(429, "TooManyRequests", message);
                status["details"] = json!({"retryAfterSeconds": seconds});
                status
            }
        }
    }
}

/// What a quota on trial would have said.
#[derive(Debug)]
pub struct WouldRefuse {
    pub quota: Name,
    pub message: String,
}

impl WouldRefuse {
    /// For kubectl to print, and for an Event.
    pub fn warning(&self) -> String {
        format!("{} (allowed, because cluster quota {} is on trial)", self.message, self.quota)
    }
}

/// The default allows.
#[derive(Debug, Default)]
pub struct Answer {
    pub refusal: Option<Refusal>,
    pub warnings: Vec<String>,
    /// A JSON Patch.
    pub patch: Option<Value>,
    /// It is for the leader's own records, and is not sent.
    pub would_refuse: Vec<WouldRefuse>,
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..Self::default() }
    }
}

impl Answer {
    /// Allows, with these warnings.
    pub fn warn(warnings: Vec<String>) -> Self {
        Self { warnings, ..Self::default() }
    }

    /// Allows, and says what would have been refused.
    pub fn into_warning(mut self) -> Self {
        match self.refusal.take() {
            Some(Refusal::Forbidden(message) | Refusal::Invalid(message) | Refusal::Malformed(message)) => {
                self.warnings.insert(0, format!("{message} (allowed, because quotum only warns)"));
            }
            Some(Refusal::Retry { .. } | Refusal::AlreadyExists { .. }) | None => {}
        }
        self
    }

    /// The AdmissionReview that answers the request of this UID.
    pub fn encode(&self, uid: &str) -> Vec<u8> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope<'a> {
            api_version: &'a str,
            kind: &'a str,
            response: Response<'a>,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Response<'a> {
            uid: &'a str,
            allowed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            status: Option<Value>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            warnings: &'a [String],
            #[serde(skip_serializing_if = "Option::is_none")]
            patch_type: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            patch: Option<String>,
        }
        let response = Response {
            uid,
            allowed: self.refusal.is_none(),
            status: self.refusal.as_ref().map(Refusal::status),
            warnings: &self.warnings,
            patch_type: self.patch.as_ref().map(|_| "JSONPatch"),
            patch: self.patch.as_ref().map(|patch| BASE64_STANDARD.encode(patch.to_string())),
        };
        let envelope = Envelope { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response };
        serde_json::to_vec(&envelope).expect("a review has only strings for keys")
    }
}
