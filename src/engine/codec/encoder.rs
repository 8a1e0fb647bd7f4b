//! Turns raw bytes into a record's payload.

use parking_lot::Mutex;
use zstd::zstd_safe::{self, CCtx};

use super::{Form, encoding_context};
use crate::engine::format::record::Encoding;

/// Compresses at one level, with or without a dictionary, on any number of threads.
pub(crate) struct Encoder {
    level: i32,
    idle: Mutex<Vec<CCtx<'static>>>,
    dictionary: Option<Vec<u8>>,
    form: Form,
}

impl Encoder {
    pub(crate) fn new(level: i32) -> Self {
        Self { level, idle: Mutex::default(), dictionary: None, form: Form::Zstd }
    }

    /// `None` if zstd refuses the dictionary.
    pub(crate) fn with_dictionary(level: i32, dictionary: &[u8]) -> Option<Self> {
        let encoder = Self { dictionary: Some(dictionary.into()), ..Self::new(level) };
        let mut context = encoder.context()?;
        // It looks at the dictionary only once it needs it.
        context.compress2(&mut [0; 64][..], &[]).ok()?;
        encoder.idle.lock().push(context);
        Some(encoder)
    }

    pub(crate) fn in_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// That of its frames.
    pub(crate) fn encoding(&self) -> Encoding {
        if self.dictionary.is_some() { Encoding::ZstdWithDictionary } else { Encoding::Zstd }
    }

    pub(crate) fn dictionary(&self) -> Option<&[u8]> {
        self.dictionary.as_deref()
    }

    /// The payload of a record, or `None` if the bytes are best stored as they are.
    pub(crate) fn encode(&self, raw: &[u8]) -> Option<(Encoding, Vec<u8>)> {
        self.form.encode(raw, self)
    }

    /// The frame, or `None` if the bytes are best stored as they are.
    pub(crate) fn compress(&self, raw: &[u8]) -> Option<Vec<u8>> {
        let idle = self.idle.lock().pop();
        let mut context = idle.or_else(|| self.context())?;
        let mut frame = Vec::with_capacity(zstd_safe::compress_bound(raw.len()));
        let len = context.compress2(&mut frame, raw).ok()?;
        self.idle.lock().push(context);
        frame.shrink_to_fit();
        // A compressed record has a second length to store.
        (len + 2 < raw.len()).then_some(frame)
    }

    fn context(&self) -> Option<CCtx<'static>> {
        let mut context = encoding_context(self.level)?;
        if let Some(dictionary) = &self.dictionary {
            context.load_dictionary(dictionary).ok()?;
        }
        Some(context)
    }
}
