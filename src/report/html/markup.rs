//! HTML that is built so that users' text can only be text.

use crate::text::printable;

/// Its tags are literals of this program.
#[derive(Default)]
pub struct Markup(String);

impl Markup {
    pub fn text(text: &str) -> Self {
        let mut escaped = String::new();
        for letter in printable(text).chars() {
            match letter {
                '&' => escaped += "&amp;",
                '<' => escaped += "&lt;",
                '>' => escaped += "&gt;",
                '"' => escaped += "&quot;",
                _ => escaped.push(letter),
            }
        }
        Self(escaped)
    }

    /// Inside an element, such as `p class="note"`.
    pub fn within(self, tag: &'static str) -> Self {
        self.with_values(tag, &[])
    }

    /// As [`Self::within`], with more attributes.
    pub fn with_values(self, tag: &'static str, values: &[(&'static str, String)]) -> Self {
        let name = tag.split(' ').next().unwrap_or_default();
        let attribute =
            |(name, value): &(&str, String)| format!(" {name}=\"{}\"", Self::text(value).0);
        let attributes: String = values.iter().map(attribute).collect();
        Self(format!("<{tag}{attributes}>{}</{name}>", self.0))
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0 += &more.0;
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl FromIterator<Markup> for Markup {
    fn from_iter<T: IntoIterator<Item = Markup>>(parts: T) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}
