//! `serve`, with a stand-in for Luanti. `.ci/luanti` has the real one.

mod client;
mod moving;
mod saving;

use self::client::Served;
use crate::shell::Shell;
use crate::worlds::luanti_world;

/// Has `block(1)` from -2,-2,0 to 1,1,0.
fn served_world() -> (Shell, Served) {
    let shell = luanti_world().0;
    let served = Served::start(&shell, " --yes");
    (shell, served)
}
