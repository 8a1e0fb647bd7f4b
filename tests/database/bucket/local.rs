//! Buckets and caches on this machine's disks.

use regionstore::{Bucket, Database};

use super::file_url;

#[test]
fn a_disk_that_refuses_is_not_asked_again() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("objects"), "in the way").unwrap();
    let bucket = Bucket::new(&file_url(folder.path())).unwrap();
    let said = Database::in_memory().unwrap().backup_to_bucket(&bucket).unwrap_err().to_string();
    assert!(said.contains("objects") && !said.contains("try again later"), "{said}");
}

#[cfg(unix)]
mod privacy {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};

    use regionstore::{Bucket, Database};

    use crate::bucket::mock::s3::{Dialect, S3, options};
    use crate::bucket::{file_url, get, set};

    fn is_open(path: &Path) -> bool {
        path.metadata().unwrap().permissions().mode() & 0o077 != 0
    }

    /// All at and below `path` that has something in it, and that others may use.
    fn open_to_others(path: &Path) -> Vec<PathBuf> {
        let below = path.read_dir().into_iter().flatten();
        let own = (is_open(path) && path.metadata().unwrap().len() > 0).then(|| path.to_owned());
        own.into_iter().chain(below.flat_map(|it| open_to_others(&it.unwrap().path()))).collect()
    }

    fn world_with(mode: u32, path: &Path) -> Database {
        let world = Database::open(path).unwrap();
        set_permissions(path, Permissions::from_mode(mode)).unwrap();
        set(&world, 0, Some("rcon.password"));
        world
    }

    #[test]
    fn a_bucket_of_a_private_database_is_private_whoever_writes_to_it_later() {
        let folder = tempfile::tempdir().unwrap();
        let world = world_with(0o700, &folder.path().join("world"));
        std::fs::create_dir(folder.path().join("made before")).unwrap();
        for name in ["new", "made before"] {
            let path = folder.path().join(name);
            let bucket = || Bucket::new(&file_url(&path)).unwrap();
            world.backup_to_bucket(&bucket()).unwrap();
            let save = Database::open_over_bucket(path.with_extension("save"), &bucket()).unwrap();
            bucket().collect_garbage(1).unwrap();
            set(&save, 1, Some("published"));
            save.publish().unwrap();
            assert_eq!(open_to_others(&path), [""; 0].map(PathBuf::from));
        }
    }

    #[test]
    fn a_bucket_is_open_like_its_database_until_that_becomes_private() {
        let folder = tempfile::tempdir().unwrap();
        let [home, shared, usual] = ["world", "shared", "usual"].map(|it| folder.path().join(it));
        let (world, bucket) = (world_with(0o755, &home), Bucket::new(&file_url(&shared)).unwrap());
        world.backup_to_bucket(&bucket).unwrap();
        std::fs::write(&usual, "").unwrap();
        assert_eq!(is_open(&shared.join("regionstore.root")), is_open(&usual));

        std::fs::write(shared.join("someone else's"), "").unwrap();
        set_permissions(&shared, Permissions::from_mode(0o755)).unwrap();
        set_permissions(&home, Permissions::from_mode(0o700)).unwrap();
        set(&world, 1, Some("a token"));
        world.backup_to_bucket(&bucket).unwrap();
        assert!(!is_open(&shared.join("objects")) && !is_open(&shared.join("regionstore.root")));
        assert!(is_open(&shared), "it is not ours alone");
    }

    #[test]
    fn what_is_restored_from_a_private_folder_or_with_keys_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let world = world_with(0o700, &folder.path().join("world"));
        let local = (&file_url(&folder.path().join("bucket"))).into();
        for (name, options) in [("a", local), ("b", options(&S3::new(Dialect::Amazon).serve()))] {
            let (bucket, copy) = (Bucket::new(options).unwrap(), folder.path().join(name));
            world.backup_to_bucket(&bucket).and_then(|_| bucket.restore(&copy)).unwrap();
            assert_eq!(open_to_others(&copy), [""; 0].map(PathBuf::from));
        }
    }

    #[test]
    fn the_cache_of_blocks_is_private_even_if_it_was_not() {
        let (folder, endpoint) = (tempfile::tempdir().unwrap(), S3::new(Dialect::Amazon).serve());
        let world = world_with(0o755, &folder.path().join("world"));
        world.backup_to_bucket(&Bucket::new(options(&endpoint)).unwrap()).unwrap();
        let [new, old] = ["new", "old"].map(|name| folder.path().join(name));
        std::fs::create_dir(&old).unwrap();
        std::fs::write(old.join("blocks-0.cache"), "left by an earlier release").unwrap();
        for cache in [new, old] {
            let cached = options(&endpoint).disk_cache(&cache).disk_cache_bytes(1 << 30);
            get(&Database::open_read_only(&Bucket::new(cached).unwrap()).unwrap(), 0).unwrap();
            let mut open = open_to_others(&cache);
            open.retain(|path| !path.ends_with("old"));
            assert!(open.is_empty() && crate::kit::disk_bytes(&cache) > 1000, "{open:?}");
        }
    }
}
