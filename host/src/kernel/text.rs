use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes that are usually text, such as an argument. In JSON they are a string where they can be,
/// and `{"hex": "..."}` otherwise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Text(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Json<S> {
    Plain(S),
    Binary { hex: String },
}

impl Text {
    /// What an argument costs beyond its bytes, as on Linux: a NUL and a pointer.
    pub const OVERHEAD: usize = 9;

    pub fn lossy(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => Json::Plain(text),
            Err(_) => Json::Binary {
                hex: hex::encode(&self.0),
            },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::<String>::deserialize(deserializer)? {
            Json::Plain(text) => Ok(Self(text.into_bytes())),
            Json::Binary { hex } => hex::decode(hex).map(Self).map_err(serde::de::Error::custom),
        }
    }
}
