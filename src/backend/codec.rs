//! Writes postcard, the encoding of all that the backends store and send.

use serde::Serialize;

pub(super) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    encode(value, &mut out);
    out
}

/// Appends `value` to `out`.
pub(in crate::backend) fn encode(value: &impl Serialize, out: &mut Vec<u8>) {
    // Our types are plain data of known lengths, and a `Vec` takes any number of bytes.
    let _ = postcard::serialize_with_flavor(value, Appending(out));
}

struct Appending<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appending<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        // Most fields are short numbers, for which a call to memcpy costs more than the rest.
        match bytes.len() {
            ..=10 => bytes.iter().for_each(|byte| self.0.push(*byte)),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// A value from another process, which is checked as any input is.
pub(super) mod checked_document {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use crate::value::Document;

    pub(crate) fn serialize<S: Serializer>(value: &Document, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(value.as_msgpack())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Document, D::Error> {
        Document::from_msgpack(bytes::Bytes::deserialize(input)?).map_err(de::Error::custom)
    }
}

/// A value from storage, which was checked on its way in.
pub(super) mod stored_document {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::value::Document;

    type Value = Option<Document>;

    pub(crate) fn serialize<S: Serializer>(value: &Value, out: S) -> Result<S::Ok, S::Error> {
        value.as_ref().map(Document::to_bytes).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
        Ok(Option::deserialize(input)?.map(Document::trusted))
    }
}

/// A version's info with `is_pinned`, which its stored form leaves out.
pub(super) mod with_pin {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::record::VersionInfo;

    pub(crate) fn serialize<S: Serializer>(info: &VersionInfo, out: S) -> Result<S::Ok, S::Error> {
        (info, info.is_pinned).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<VersionInfo, D::Error> {
        let (info, is_pinned) = Deserialize::deserialize(input)?;
        Ok(VersionInfo { is_pinned, ..info })
    }
}
