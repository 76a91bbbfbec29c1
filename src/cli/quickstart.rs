//! The repository that `remuda dev` starts from.

use std::path::Path;

use anyhow::Result;
use git2::{Repository, RepositoryInitOptions};

const FILES: [(&str, &str); 2] = [
    ("cluster.yaml", include_str!("../../examples/quickstart/cluster.yaml")),
    ("workers.yaml", include_str!("../../examples/quickstart/workers.yaml")),
];

pub fn create(folder: &Path) -> Result<()> {
    let repository =
        Repository::init_opts(folder, RepositoryInitOptions::new().initial_head("main"))?;
    let mut index = repository.index()?;
    for (name, text) in FILES {
        std::fs::write(folder.join(name), text)?;
        index.add_path(Path::new(name))?;
    }

    index.write()?;
    if repository.signature().is_err() {
        // So that `git commit` works here for someone who has never set Git up.
        let mut config = repository.config()?;
        config.set_str("user.name", "Remuda")?;
        config.set_str("user.email", "remuda@localhost")?;
    }

    let author = repository.signature()?;
    let tree = repository.find_tree(index.write_tree()?)?;
    repository.commit(Some("HEAD"), &author, &author, "Add a simulated cluster", &tree, &[])?;
    Ok(())
}
