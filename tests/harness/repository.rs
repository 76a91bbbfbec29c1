//! A real Git repository.

use git2::{IndexAddOption, RepositoryInitOptions, Signature};
use tempfile::TempDir;

use super::{CLUSTER, Outcome, WORKERS, remuda};

pub struct Repository {
    folder: TempDir,
    pub git: git2::Repository,
}

impl Repository {
    pub fn of(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let git =
            git2::Repository::init_opts(&folder, RepositoryInitOptions::new().initial_head("main"))
                .unwrap();
        let repository = Self { folder, git };
        files.iter().for_each(|(path, text)| _ = repository.write(path, text));
        repository.commit();
        repository
    }

    /// With machines that boot at once.
    pub fn quickstart() -> Self {
        Self::of(&[
            ("cluster.yaml", CLUSTER),
            ("workers.yaml", &WORKERS.replace("bootSeconds: 1", "bootSeconds: 0")),
        ])
    }

    /// A file for each cluster, named after it, with pools `<cluster>-a`, `<cluster>-b` and so on
    /// of one machine each.
    pub fn fleet(clusters: &[&str], pools: usize) -> Self {
        let workers = WORKERS
            .replace("bootSeconds: 1", "bootSeconds: 0")
            .replace("replicas: 3", "replicas: 1");
        let pools: String = ('a'..)
            .take(pools)
            .map(|letter| format!("---\n{}", workers.replace("-workers", &format!("-{letter}"))))
            .collect();
        let repository = Self::of(&[]);
        for cluster in clusters {
            repository.write(
                &format!("{cluster}.yaml"),
                format!("{CLUSTER}{pools}").replace("quickstart", cluster),
            );
        }
        repository.commit();
        repository
    }

    pub fn configure(&self, settings: &str) -> &Self {
        self.write("remuda.yaml", super::config(settings));
        self
    }

    /// Runs the real `git` here.
    /// Keeps the settings that there are.
    pub fn allow_no_workers(&self) -> &Self {
        let settings = std::fs::read_to_string(format!("{}/remuda.yaml", self.path()));
        self.write("remuda.yaml", settings.unwrap_or_default() + "\nmaxShrink: {percent: 100}\n")
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .current_dir(&self.folder);
        Outcome::of(git.env("GIT_CONFIG_GLOBAL", "/dev/null")).exits(0).out
    }

    pub fn path(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path())
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(path)).unwrap()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn remove(&self, path: &str) -> &Self {
        std::fs::remove_file(self.folder.path().join(path)).unwrap();
        self
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{old:?} is not in {path}");
        self.write(path, text.replace(old, new));
        self
    }

    /// Gives the quickstart's pool annotations.
    pub fn annotate_pool(&self, annotations: &str) -> &Self {
        self.edit(
            "workers.yaml",
            "spec:\n  clusterName",
            &format!("  annotations: {annotations}\nspec:\n  clusterName"),
        )
    }

    pub fn commit(&self) -> git2::Oid {
        let mut index = self.git.index().unwrap();
        index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
        index.write().unwrap();
        let tree = self.git.find_tree(index.write_tree().unwrap()).unwrap();
        let parent = self.git.head().ok().map(|head| head.peel_to_commit().unwrap());
        let author = Signature::now("Test", "test@example.com").unwrap();
        self.git
            .commit(Some("HEAD"), &author, &author, "Change", &tree, &Vec::from_iter(&parent))
            .unwrap()
    }

    pub fn render(&self, flags: &[&str]) -> Outcome {
        remuda(&[&["render", self.path(), "-o", "json"], flags].concat())
    }

    /// The working folder against the last commit.
    pub fn plan_offline(&self, flags: &[&str]) -> Outcome {
        remuda(
            &[&["plan", self.path(), "--offline", "--base", "main", "-o", "json"], flags].concat(),
        )
    }
}
