//! The command's passwords, as people give them.

use crate::fixtures::write;
use crate::mock;
use crate::shell::Shell;
use crate::worlds::minecraft_world;

const SECRET: &str = "pässword of mine";

fn file_url(shell: &Shell) -> url::Url {
    url::Url::from_file_path(shell.path("bucket")).unwrap()
}

/// Standard error of a command that must end with `status`, and show no password.
#[track_caller]
fn ends_with(shell: &Shell, variables: &[(&str, &str)], status: i32, line: &str) -> String {
    let output = shell.command(line).envs(variables.iter().copied()).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
    assert!(!format!("{output:?}").contains("of mine"));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_bucket_is_encrypted_read_given_a_new_password_and_restored() {
    let shell = Shell::new();
    let url = file_url(&shell);
    write(shell.path("old"), "the old one\n");
    write(shell.path("notepad"), format!("\u{feff}{SECRET}\r\n"));
    let wide = format!("\u{feff}{SECRET}\r\n");
    write(shell.path("wide"), Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)));
    shell.put("put world 0 0 0", b"a token");
    shell.ok(&format!("backup world {url}"));
    let refusal = shell.ends(1, &format!("backup world {url} --password-file old")).1;
    assert!(refusal.contains("not encrypted"), "{refusal}");

    shell.ok(&format!("bucket encrypt {url} --password-file old"));
    let files = crate::kit::files(&shell.path("bucket"));
    assert!(!files.values().any(|bytes| bytes.windows(7).any(|it| it == b"a token")));
    assert!(shell.ends(1, &format!("ls {url}")).1.contains("--password-file"));
    shell.ok(&format!("bucket password {url} --password-file old --new-password-file notepad"));
    assert!(shell.ends(1, &format!("ls {url} --password-file old")).1.contains("is wrong"));
    let variable = [("REGIONSTORE_PASSWORD", SECRET)];
    ends_with(&shell, &variable, 0, &format!("put save 1 0 0 --base {url}"));
    shell.ok(&format!("bucket restore {url} copy --password-file wide"));
    assert_eq!(shell.ok("get copy 0 0 0"), "a token");
    #[cfg(unix)]
    for folder in ["save", "copy"] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(shell.path(folder).metadata().unwrap().mode() & 0o077, 0, "{folder}");
    }
}

#[test]
fn a_password_that_is_unusable_or_would_be_ignored_stops_the_command() {
    let shell = minecraft_world();
    let url = file_url(&shell);
    shell.put("put plain 0 0 0", b"a token");
    for (content, cause) in [
        (&b"\r\n"[..], "empty"),
        (b"one\ntwo\n", "one line"),
        (b"p\0a\0s\0s\0", "one line"),
        (b"p\xe4ss", "UTF-8"),
        (&[b'x'; 5000], "at most"),
    ] {
        write(shell.path("file"), content);
        let refusal = shell.ends(2, &format!("backup plain {url} --password-file file")).1;
        assert!(refusal.contains(cause), "{refusal}");
    }
    let [empty, set] = ["", SECRET].map(|value| [("REGIONSTORE_PASSWORD", value)]);
    assert!(ends_with(&shell, &empty, 2, &format!("backup plain {url}")).contains("empty"));
    assert!(ends_with(&shell, &set, 2, "backup plain copy").contains("never encrypted"));
    write(shell.path("file"), SECRET);
    for line in ["backup plain copy", "snapshot world copy"] {
        let refusal = shell.ends(2, &format!("{line} --password-file file")).1;
        assert!(refusal.contains("never encrypted"), "{refusal}");
    }
    assert!(!shell.path("copy").exists() && !shell.path("bucket").exists());
    assert!(shell.ends(0, "ls plain --password-file file").1.contains("no effect"));
    ends_with(&shell, &set, 0, "backup plain copy --no-password");

    let options = regionstore::BucketOptions::new(url.as_str()).password(SECRET);
    assert!(!format!("{options:?}").contains("of mine"));
    assert!(regionstore::Bucket::new(options.password("")).is_err());
}

#[test]
fn a_new_remote_copy_of_a_server_needs_a_password_or_a_refusal() {
    let (shell, store) = (minecraft_world(), mock::s3::S3::new(mock::s3::Dialect::Amazon));
    let endpoint = store.serve();
    let keys = [
        ("AWS_ENDPOINT", &*endpoint),
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy-secret"),
    ];
    let back_up = |status, rest: &str| {
        ends_with(&shell, &keys, status, &format!("backup {rest} --disk-cache-mb 0"))
    };
    shell.ok("snapshot world server");
    assert!(back_up(1, "server s3://worlds/a").contains("--no-password"));
    assert_eq!(store.billed(), 0);
    back_up(0, "server s3://worlds/a --no-password");
    back_up(0, "server s3://worlds/a");
    write(shell.path("file"), SECRET);
    back_up(0, "server s3://worlds/b --password-file file");
    back_up(0, &format!("server {}", file_url(&shell)));
    shell.put("put game 0 0 0", b"no server's");
    back_up(0, "game s3://worlds/c");
}
