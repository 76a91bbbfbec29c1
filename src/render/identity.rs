//! Whether a URL and a ref mean the repository that is being read, as it is being read.

#[derive(Clone, Copy, PartialEq)]
pub enum Identity {
    Own,
    Foreign,
    Doubtful(Doubt),
}

#[derive(Clone, Copy, PartialEq, thiserror::Error, Debug)]
pub enum Doubt {
    #[error("is not in Git, so nothing tells whether it is this repository")]
    Undeclared,
    #[error("has a URL that may or may not be this repository's")]
    Address,
    #[error("follows another ref than the one that is being read")]
    Ref,
}

/// `own` are the URLs that this repository is known by.
pub fn of_url<'a>(url: &str, own: impl Iterator<Item = &'a str>) -> Identity {
    let own: Vec<[String; 2]> = own.map(name_and_owner).collect();
    let named = name_and_owner(url);
    if own.contains(&named) {
        Identity::Own
    } else if !own.is_empty() && own.iter().all(|[name, _]| *name != named[0]) {
        Identity::Foreign
    } else {
        // A checkout without a remote, or perhaps a fork.
        Identity::Doubtful(Doubt::Address)
    }
}

/// Hosts and schemes differ between a forge's addresses for one repository.
fn name_and_owner(url: &str) -> [String; 2] {
    let url = url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    let mut parts = url.rsplit(['/', ':']).map(str::to_lowercase);
    [(); 2].map(|()| parts.next().unwrap_or_default())
}

pub fn short_ref(name: &str) -> &str {
    name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/")
}
