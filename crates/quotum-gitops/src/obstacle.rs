//! Why something was not read.

use std::fmt;

/// What keeps one application from being rendered.
#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    /// It cannot be followed from here, though it may be in good order. The text says why.
    LeftOut(String),
    /// It is broken, and its deployer would fail too.
    Broken(String),
    /// This renderer is not installed.
    MissingTool(&'static str),
    /// It refers to an object that another application may yet bring.
    Waiting,
}

pub(crate) type Result<T, E = Obstacle> = std::result::Result<T, E>;

impl From<std::io::Error> for Obstacle {
    fn from(error: std::io::Error) -> Obstacle {
        Obstacle::Broken(error.to_string())
    }
}

impl From<quotum_manifest::Error> for Obstacle {
    fn from(error: quotum_manifest::Error) -> Obstacle {
        Obstacle::Broken(error.to_string())
    }
}

/// A file that could not be read, or an application that could not be rendered.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Failure {
    /// What is wrong. It never quotes a Secret's value.
    pub cause: String,
    /// The file to look at.
    pub file: String,
    pub line: Option<u32>,
    /// What could not be rendered, such as `Application web`. A plain file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<String>,
}

impl From<quotum_manifest::Error> for Failure {
    fn from(error: quotum_manifest::Error) -> Failure {
        Failure { cause: error.cause, file: error.file, line: error.line, application: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.application, self.line) {
            (Some(application), _) => write!(f, "cannot render {application}: {}", self.cause),
            (None, Some(line)) => write!(f, "{}:{line}: {}", self.file, self.cause),
            (None, None) => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}
