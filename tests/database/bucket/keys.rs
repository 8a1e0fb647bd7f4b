//! Where keys come from. The command runs with a home folder and an environment of its own.

use std::process::Command;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::mock::http::{Response, serve};
use super::mock::s3::refusal;

pub struct Home {
    pub folder: TempDir,
    /// A proxy that lets nothing through, so that no cloud is reached whatever goes wrong.
    wall: String,
}

impl Home {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), wall: serve(|_| Response::new(403, "")) }
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    /// All that it prints, as an error if it fails.
    pub fn run(&self, line: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        let (mut command, home) =
            (Command::new(env!("CARGO_BIN_EXE_regionstore")), self.folder.path());
        let is_needed =
            |name: &str| ["SYSTEMROOT", "PATH"].contains(&name) || name.starts_with("WINE");
        let kept = std::env::vars().filter(|(name, _)| is_needed(&name.to_uppercase()));
        command.env_clear().envs(kept).env("HOME", home).env("USERPROFILE", home);
        command.env("ALL_PROXY", &self.wall).env("NO_PROXY", "127.0.0.1");
        command.envs(variables.iter().copied()).current_dir(home);
        let output = command.args(line.split(' ')).arg("--disk-cache-mb=0").output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() { Ok(said) } else { Err(said) }
    }
}

/// A store that refuses everyone, and remembers who has asked.
struct Door {
    url: String,
    last: Arc<Mutex<String>>,
}

impl Door {
    fn new() -> Self {
        let last = Arc::new(Mutex::new(String::new()));
        let heard = last.clone();
        let url = serve(move |request| {
            heard.lock().unwrap().clone_from(&request.head);
            refusal(403, "AccessDenied")
        });
        Self { url, last }
    }

    /// The request that came, if any, and what the command said.
    fn knock(&self, home: &Home, scheme: &str, variables: &[(&str, &str)]) -> (String, String) {
        let said = home.run(&format!("ls {scheme}://worlds/valley"), variables).unwrap_err();
        assert!(!said.contains("hunter2") && !said.contains("panicked"), "{said}");
        (std::mem::take(&mut *self.last.lock().unwrap()), said)
    }
}

const CREDENTIALS: &str = "\
[default]
aws_access_key_id = usual
aws_secret_access_key = hunter2

  ; for the nightly job
[night shift] # since May
AWS_Access_Key_ID=nightly ; rotated
aws_secret_access_key = hunter2#;'
aws_session_token = \"a#token==\"
";

#[test]
fn keys_come_from_the_profile_unless_the_environment_has_some() {
    let (home, door) = (Home::new(), Door::new());
    let endpoint = ("AWS_ENDPOINT_URL", &*door.url);
    let night = ("AWS_PROFILE", "night shift");
    home.write(".aws/config", "[default]\nregion=one\n[profile  night shift]\nregion = two\n");
    let windows = format!("\u{feff}{}", CREDENTIALS.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [CREDENTIALS.as_bytes(), windows.as_bytes(), &wide] {
        home.write(".aws/credentials", bytes);
        let (request, said) = door.knock(&home, "s3", &[endpoint, night]);
        for part in ["=nightly/", "/two/s3/", "x-amz-security-token: a#token==\n"] {
            assert!(format!("{request}\n").contains(part), "{request}");
        }
        assert!(said.contains("night shift"), "{said}");
    }
    let (request, _) = door.knock(&home, "s3", &[endpoint, ("AWS_DEFAULT_REGION", "three")]);
    assert!(request.contains("=usual/") && request.contains("/three/s3/"), "{request}");

    let own = [("AWS_ACCESS_KEY_ID", "own"), ("AWS_SECRET_ACCESS_KEY", "hunter2"), endpoint, night];
    let (request, _) = door.knock(&home, "s3", &own);
    assert!(request.contains("=own/") && !request.contains("security-token"), "{request}");

    home.write("elsewhere", CREDENTIALS.replace("usual", "moved"));
    let moved = [endpoint, ("AWS_SHARED_CREDENTIALS_FILE", "~/elsewhere")];
    assert!(door.knock(&home, "s3", &moved).0.contains("=moved/"));
}

#[test]
fn a_profile_names_its_store_in_any_of_three_ways() {
    let (home, door) = (Home::new(), Door::new());
    home.write(".aws/credentials", CREDENTIALS);
    let other = "sqs =\n  endpoint_url = http://127.0.0.1:1\n";
    for config in [
        format!("[default]\nendpoint_url = URL\n{other}"),
        format!("[default]\n{other}s3 =\n\tendpoint_url = URL\n"),
        format!("[default]\nservices = ours\n[services ours]\ns3 =\n  endpoint_url = URL\n{other}"),
    ] {
        home.write(".aws/config", config.replace("URL", &door.url));
        assert!(door.knock(&home, "s3", &[]).0.contains("=usual/"), "{config}");
    }
}

#[test]
fn keys_that_are_missing_or_of_no_use_are_explained() {
    let (home, door) = (Home::new(), Door::new());
    let endpoint = ("AWS_ENDPOINT", &*door.url);
    let (request, said) = door.knock(&home, "s3", &[endpoint]);
    assert!(request.starts_with("GET") && !request.contains("authorization"), "{request}");
    assert!(said.contains("no keys"), "{said}");

    let (_, said) = door.knock(&home, "s3", &[endpoint, ("AWS_ACCESS_KEY_ID", "alone")]);
    assert!(said.contains("secret_access_key"), "{said}");
    for (config, cause) in [
        ("[profile other]\n", "no profile \"work\""),
        ("[profile work]\nsso_session = firm\n", "sso_session"),
        ("[profile work]\nrole_arn = arn\nsource_profile = default\n", "role_arn"),
        ("[profile work]\nregion = one\nhunter2\noutput = json\n", "line 3"),
    ] {
        home.write(".aws/config", config);
        let (request, said) = door.knock(&home, "s3", &[endpoint, ("AWS_PROFILE", "work")]);
        assert!(request.is_empty() && said.contains(cause), "{said}");
    }
}

#[test]
fn azure_takes_the_variables_of_its_own_tools() {
    let (home, door) = (Home::new(), Door::new());
    let (endpoint, account) =
        (("AZURE_STORAGE_ENDPOINT", &*door.url), ("AZURE_STORAGE_ACCOUNT", "ada"));
    let text = format!("AccountName=ada;AccountKey=hunter2+AA==;BlobEndpoint={};", door.url);
    for variables in [
        &[endpoint, account, ("AZURE_STORAGE_KEY", "hunter2+AA==")][..],
        &[("AZURE_STORAGE_CONNECTION_STRING", &text)],
    ] {
        let (request, said) = door.knock(&home, "az", variables);
        assert!(request.contains("authorization: SharedKey ada:"), "{said}");
    }
    assert!(door.knock(&home, "az", &[endpoint]).1.contains("AZURE_STORAGE_ACCOUNT"));
}

#[test]
fn a_mistyped_url_never_becomes_a_local_folder() {
    let (home, door) = (Home::new(), Door::new());
    regionstore::Database::open(home.folder.path().join("world")).unwrap().close().unwrap();
    for url in ["s3:worlds/valley", "s3:/worlds", &format!("s3:{}/worlds", door.url), "b2:worlds:a"]
    {
        let said = home.run(&format!("backup world {url}"), &[]).unwrap_err();
        assert!(said.contains("s3://"), "{said}");
    }
    assert_eq!(home.folder.path().read_dir().unwrap().count(), 1);
}
