//! The deciding modules use no client, no clock and no async, so a preview can step them.

use std::path::Path;

const FORBIDDEN: [&str; 11] = [
    "async ",
    ".await",
    "tokio",
    "kube::",
    "::now()",
    "std::fs",
    "std::env",
    "std::process",
    "crate::live::Cache",
    "crate::live::Server",
    "fastrand",
];

#[test]
fn the_deciding_modules_are_pure() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for module in ["api", "fleet", "plan", "report"] {
        let files = ignore::Walk::new(root.join(module)).map(|entry| entry.unwrap().into_path());
        let files: Vec<_> = files
            .filter(|path| path.is_file() && !path.strip_prefix(&root).unwrap().to_str().unwrap().contains("tests"))
            .collect();
        assert!(!files.is_empty(), "{module} has moved");
        for file in files {
            let text = std::fs::read_to_string(&file).unwrap();
            let found: Vec<_> = FORBIDDEN.iter().filter(|word| text.contains(**word)).collect();
            assert!(found.is_empty(), "{} uses {found:?}", file.display());
        }
    }
}
