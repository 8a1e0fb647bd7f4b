//! Works out what an owner means by a path or a pattern that they have typed.

use std::io;
use std::path::{Component, Path};

use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::exclusions::{Exclusion, Wildcards};
use crate::interop::mirror::path::InnerPath;

/// A path or a pattern as it was typed, and what it stands for within the source.
pub(in crate::worlds::interop::mirror) struct TypedPath<'a> {
    pub text: &'a Path,
    /// Two if it leads through a link, since the file is stored under one name or the other.
    pub meanings: Vec<Exclusion>,
}

impl<'a> TypedPath<'a> {
    /// A name with wildcards counts in every folder. All else starts at `root`, or is a path to
    /// something in it.
    pub fn read(text: &'a Path, root: &Path) -> Result<Self> {
        let refusal = |cause: &str| InteropError::io(text)(io::Error::other(cause.to_owned()));
        let outside = || refusal("it is not inside the source; give its path from there");
        // The shell completes a path from where the user stands, and not from the source.
        let from_here = text.strip_prefix(root).ok().filter(|rest| {
            !rest.as_os_str().is_empty()
                && *rest != text
                && (text.is_absolute() || !root.join(text).exists())
        });
        let plain = InnerPath::of(from_here.unwrap_or(text));
        let resolved = match &plain {
            Some(_) => resolve(&root.join(from_here.unwrap_or(text)), root),
            None => resolve(text, root).or_else(|| resolve(&root.join(text), root)),
        };
        let is_lone_name =
            matches!(text.components().collect::<Vec<_>>()[..], [Component::Normal(_)]);
        let mut meanings = Vec::new();
        for path in plain.into_iter().chain(resolved).filter(|path| !path.is_root()) {
            let has_wildcards = path.as_bytes().iter().any(|byte| b"*?[".contains(byte));
            let is_a_name = path.under(root).is_ok_and(|it| it.symlink_metadata().is_ok());
            meanings.push(if has_wildcards && !is_a_name {
                let pattern = format!("{}{path}", if is_lone_name { "**/" } else { "" });
                Exclusion::Pattern(Wildcards::try_from(pattern).map_err(refusal)?)
            } else {
                Exclusion::Path(path)
            });
        }
        meanings.dedup();
        if meanings.is_empty() { Err(outside()) } else { Ok(Self { text, meanings }) }
    }

    pub fn matches(&self, path: &InnerPath) -> bool {
        self.meanings.iter().any(|meaning| meaning.matches(path))
    }
}

/// Where `path` lies in `root` once the folders above it are freed of links and `..`.
fn resolve(path: &Path, root: &Path) -> Option<InnerPath> {
    let path = Path::new(".").join(path);
    let (folder, real) =
        path.ancestors().skip(1).find_map(|it| Some((it, it.canonicalize().ok()?)))?;
    let real = real.join(path.strip_prefix(folder).ok()?);
    InnerPath::of(real.strip_prefix(root.canonicalize().ok()?).ok()?)
}
