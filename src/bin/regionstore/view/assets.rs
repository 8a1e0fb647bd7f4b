//! The page's own files, which are all the files that are served.

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = embed![
    "api.js",
    "camera.js",
    "dom.js",
    "gestures.js",
    "icon.svg",
    "index.html",
    "layout.css",
    "main.js",
    "map.js",
    "marks.js",
    "panel.css",
    "places.js",
    "players.js",
    "rollback.js",
    "state.js",
    "status.js",
    "tiles.js",
    "timeline.js",
    "travel.js",
    "words.js",
];

/// A file's media type and its text.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, text) = ASSETS.iter().find(|asset| asset.0 == name)?;
    let media_type = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, text))
}
