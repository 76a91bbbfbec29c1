//! The cryptography behind TLS.

/// rustls needs to be told once, and a second telling changes nothing.
#[expect(deprecated, reason = "the other provider needs a C toolchain with CMake")]
pub fn choose_cryptography() {
    rustls::crypto::ring::default_provider().install_default().ok();
}
