//! A machine with a running server, a job, and a service that the job can tell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use regionstore::Database;
use serde_json::Value;

use super::server::Server;
use crate::fixtures::write;
use crate::mock::http::{Response, serve};
use crate::shell::Shell;

pub struct Machine {
    pub shell: Shell,
    pub server: Server,
    /// The service's URL. Its path `/refuses` answers 404.
    pub service: String,
    posts: Arc<Mutex<Vec<(String, String)>>>,
}

impl Machine {
    /// With the server in `mc`, and no job yet.
    pub fn new() -> Self {
        let (shell, posts) = (Shell::new(), Arc::<Mutex<Vec<_>>>::default());
        let heard = posts.clone();
        let service = serve(move |request| {
            let body = std::io::read_to_string(&mut request.body).unwrap();
            heard.lock().unwrap().push((request.path.clone(), body));
            Response::new(if request.path.starts_with("/refuses") { 404 } else { 200 }, "")
        });
        Self { server: Server::start(&shell.path("mc")), shell, service, posts }
    }

    /// With `job.toml`, which keeps the database in `disk/db`.
    pub fn with_job(further: &str) -> Self {
        let machine = Self::new();
        machine.set_job(further);
        machine
    }

    pub fn set_job(&self, further: &str) {
        let service = &self.service;
        let text = format!(
            "server = 'mc'\ndatabase = 'disk/db'\non_failure = '{service}/failure'\n\
             on_success = '{service}/success'\n{further}\n"
        );
        write(self.path("job.toml"), text);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.shell.path(name)
    }

    /// With none of the test's own variables: no keys, no proxy, and no programs.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.shell.command(line);
        if cfg!(unix) {
            command.env_clear().env("PATH", self.path("bin")).env("HOME", self.path("home"));
        }
        command.env("NO_PROXY", "*");
        command
    }

    /// All that a command says, which must end with `status`.
    #[track_caller]
    pub fn ends(&self, status: i32, line: &str) -> String {
        said(status, self.command(line).output().unwrap())
    }

    /// The paths and bodies of what was posted since the last call.
    pub fn told(&self) -> Vec<(String, String)> {
        std::mem::take(&mut self.posts.lock().unwrap())
    }

    /// A round, whose outcome must have been posted once, and must be what `status` then says.
    #[track_caller]
    pub fn round(&self, status: i32, options: &str) -> String {
        let said = self.ends(status, format!("run job.toml {options}").trim_end());
        let paths: Vec<_> = self.told().into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths, [if status == 0 { "/success" } else { "/failure" }], "{said}");
        self.ends(status, "status job.toml");
        said
    }

    /// Moves the times and days in the job's record back.
    pub fn let_days_pass(&self, days: u64) {
        let path = self.path("job.state.json");
        let mut state: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let back = |value: &mut Value, by: u64| *value = value.as_u64().map(|it| it - by).into();
        let time = days * 86_400_000;
        back(&mut state["began"], time);
        back(&mut state["snapshot"]["time"], time);
        for place in state["places"].as_object_mut().unwrap().values_mut() {
            ["holds", "checked"].into_iter().for_each(|name| back(&mut place[name], time));
            place["checked_days"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(|it| back(it, days));
            let sizes = place["sizes"].as_object().unwrap().clone().into_iter();
            let earlier = |day: String| (day.parse::<u64>().unwrap() - days).to_string();
            place["sizes"] = sizes.map(|(day, size)| (earlier(day), size)).collect();
        }
        write(path, state.to_string());
    }
}

#[track_caller]
pub fn said(status: i32, output: Output) -> String {
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{said}");
    said
}

/// Names and times, oldest first.
pub fn nights(db: &Path) -> Vec<(String, u64)> {
    let listed = Database::open_read_only(db).unwrap().list_checkpoints();
    listed.map(Result::unwrap).map(|it| (it.name().into(), it.time())).collect()
}

#[track_caller]
pub fn assert_says(said: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(said.contains(word), "no {word:?} in:\n{said}"));
}
