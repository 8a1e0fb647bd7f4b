//! A Minecraft server on loopback: it holds its world's lock, plays, saves, and speaks RCON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::fixtures::{noise, write};
use crate::mock::http::listen;
use crate::worlds::*;

pub const PASSWORD: &str = "pä:ss=#wo rd";
/// As Java writes it.
const STORED_PASSWORD: &str = r"p\u00E4\:ss\=\#wo rd";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Manner {
    #[default]
    Plain,
    /// Replies come late and a few bytes at a time, long ones in several packets, and the verdict on
    /// a login after an empty packet.
    Halting,
    /// It hangs up after a flush.
    HangsUp,
    /// A flush lasts as long as this is its manner, and other commands wait for it.
    Stalls,
    /// Someone else turns saving on right after a flush.
    Meddled,
    FailsToSave,
    /// It stops listening to `save-on`.
    Deaf,
}

pub struct Game {
    world: PathBuf,
    lock: Option<File>,
    chunks: BTreeMap<[i32; 2], Vec<u8>>,
    ticks: u64,
    pub manner: Manner,
    pub is_saving: bool,
    pub logins: usize,
    pub commands: Vec<String>,
    /// What each flush has left on disk.
    pub flushed: Vec<BTreeMap<PathBuf, Content>>,
    pub at_save_on: Option<Box<dyn FnMut() + Send>>,
}

#[derive(Clone)]
pub struct Server {
    game: Arc<Mutex<Game>>,
    pub address: String,
}

impl Server {
    /// With the world `folder/world`, which it makes.
    pub fn start(folder: &Path) -> Self {
        let mut game = Game {
            world: folder.join("world"),
            lock: None,
            chunks: (-2..2).map(|x| ([x, 0], terrain([x, 0], "grass"))).collect(),
            ticks: 0,
            manner: Manner::Plain,
            is_saving: true,
            logins: 0,
            commands: Vec::new(),
            flushed: Vec::new(),
            at_save_on: None,
        };
        game.save();
        game.take_lock();
        let game = Arc::new(Mutex::new(game));
        let talking = game.clone();
        let server = Self { game, address: listen(move |stream| _ = talk(stream, &talking)) };
        write(folder.join("server.properties"), server.properties());
        server
    }

    pub fn properties(&self) -> String {
        let port = self.address.rsplit_once(':').unwrap().1;
        format!(
            "#Minecraft server properties\nenable-rcon=true\nmotd=A server\n\
             rcon.password={STORED_PASSWORD}\nrcon.port={port}\nserver-ip=\n"
        )
    }

    pub fn game(&self) -> MutexGuard<'_, Game> {
        self.game.lock().unwrap()
    }

    #[track_caller]
    pub fn wait_until(&self, holds: impl Fn(&Game) -> bool) {
        let start = Instant::now();
        while !holds(&self.game()) {
            assert!(start.elapsed() < Duration::from_secs(120), "{:?}", self.game().commands);
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Game {
    /// Builds and explores, in memory only.
    pub fn play(&mut self, rng: &mut fastrand::Rng, chunks: usize) {
        for _ in 0..chunks {
            let at = [rng.i32(-40..40), rng.i32(-8..8)];
            let mut fields = terrain_fields(at, &"stone".repeat(rng.usize(50..200)), 0);
            fields.push(byte_array("chests", &noise(rng.u64(..), 2000)));
            self.chunks.insert(at, compound("", &fields));
        }
    }

    pub fn save(&mut self) {
        self.ticks += 1;
        let seed = compound("WorldGenSettings", &[field(4, "seed", &7_i64.to_be_bytes())]);
        let data = compound("Data", &[seed, field(4, "Time", &self.ticks.to_be_bytes())]);
        write(self.world.join("level.dat"), crate::fixtures::encode(1, &compound("", &[data])));
        write(self.world.join("playerdata/ada.dat"), format!("{} apples", self.ticks));
        save_regions(&self.world.join("region"), self.chunks.clone());
    }

    pub fn stop(&mut self) {
        self.lock = None;
    }

    pub fn take_lock(&mut self) {
        self.stop();
        let lock = File::create(self.world.join("session.lock")).unwrap();
        #[cfg(unix)]
        rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
        #[cfg(not(unix))]
        lock.lock().unwrap();
        self.lock = Some(lock);
    }

    fn carry_out(&mut self, command: &str) -> Option<&'static str> {
        self.commands.push(command.into());
        Some(match (command, self.is_saving) {
            ("save-off", false) => "Saving is already turned off",
            ("save-off", true) => {
                self.is_saving = false;
                "Automatic saving is now disabled"
            }
            ("save-all flush", _) if self.manner == Manner::FailsToSave => {
                "Unable to save the game (is there enough disk space?)"
            }
            ("save-all flush", _) => {
                self.save();
                // Reading the lock's file would let go of it in any case.
                self.stop();
                let mut flushed = contents(&self.world);
                flushed.remove(Path::new("session.lock"));
                self.flushed.push(flushed);
                self.take_lock();
                self.is_saving |= self.manner == Manner::Meddled;
                "Saving the game (this may take a moment!)Saved the game"
            }
            ("save-on", _) if self.manner == Manner::Deaf => return None,
            ("save-on", true) => "Saving is already turned on",
            ("save-on", false) => {
                self.at_save_on.iter_mut().for_each(|look| look());
                self.is_saving = true;
                // Whatever is read from now on is of another moment.
                self.save();
                "Automatic saving is now enabled"
            }
            _ => "Unknown or incomplete command, see below for error",
        })
    }
}

pub fn packet(id: i32, kind: i32, text: &[u8]) -> Vec<u8> {
    [&[text.len() as i32 + 10, id, kind].map(i32::to_le_bytes).concat(), text, &[0, 0]].concat()
}

/// As the game does, it hangs up unless a read holds exactly one request.
fn talk(mut stream: TcpStream, game: &Mutex<Game>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let (mut request, mut is_in) = ([0; 1460], false);
    loop {
        let len = stream.read(&mut request).ok().filter(|&len| len >= 14)?;
        let number = |at: usize| i32::from_le_bytes(request[at..at + 4].try_into().unwrap());
        let (id, text) = (number(4), str::from_utf8(&request[12..len - 2]).ok()?);
        (number(0) as usize == len - 4).then_some(())?;
        let manner = game.lock().unwrap().manner;
        let mut reply = Vec::new();
        if number(8) == 3 {
            game.lock().unwrap().logins += 1;
            is_in = text == PASSWORD;
            reply.extend(if manner == Manner::Halting { packet(id, 0, b"") } else { Vec::new() });
            reply.extend(packet(if is_in { id } else { -1 }, 2, b""));
        } else if is_in {
            let is_flush = text == "save-all flush";
            if is_flush && manner == Manner::Halting {
                std::thread::sleep(Duration::from_millis(300));
            }
            let wait_if = |waits: bool| {
                while waits && game.lock().unwrap().manner == Manner::Stalls {
                    std::thread::sleep(Duration::from_millis(2));
                }
            };
            wait_if(text == "save-on");
            let mut said = game.lock().unwrap().carry_out(text)?.to_owned();
            wait_if(is_flush);
            if manner == Manner::Halting && text == "save-off" {
                said += &".".repeat(9000);
            }
            said.as_bytes().chunks(4096).for_each(|part| reply.extend(packet(id, 0, part)));
            if is_flush && manner == Manner::HangsUp {
                return stream.write_all(&reply).ok();
            }
        } else {
            reply = packet(-1, 2, b"");
        }
        let cuts = if manner == Manner::Halting { 3 } else { 0 };
        for piece in reply[..cuts * 3].chunks(3) {
            stream.write_all(piece).ok()?;
            std::thread::sleep(Duration::from_millis(5));
        }
        stream.write_all(&reply[cuts * 3..]).ok()?;
    }
}
