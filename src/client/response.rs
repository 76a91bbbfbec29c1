//! HTTP responses, read as client-go reads them.
//! The client library is stricter than some servers that providers run.

use std::io::ErrorKind;

use futures::{AsyncBufRead, AsyncBufReadExt, Stream};
use kube::client::Body;
use kube::core::Status;
use serde::de::DeserializeOwned;

/// A refusal has the code of its response, whatever its body is.
pub async fn answer<T: DeserializeOwned>(response: http::Response<Body>) -> kube::Result<T> {
    let code = response.status();
    let body = response.into_body().collect_bytes().await?;
    if !code.is_client_error() && !code.is_server_error() {
        return serde_json::from_slice(&body).map_err(kube::Error::SerdeError);
    }
    let status = serde_json::from_slice(&body).ok().filter(|status: &Status| status.code != 0);
    let status =
        status.unwrap_or_else(|| Status::failure(String::from_utf8_lossy(&body).trim(), ""));
    Err(kube::Error::Api(status.with_code(code.as_u16()).boxed()))
}

/// The values of a watch, which need not be one to a line.
/// It ends quietly where it is cut, and can be resumed.
pub fn events<T: DeserializeOwned>(
    body: impl AsyncBufRead + Unpin,
) -> impl Stream<Item = kube::Result<T>> {
    futures::stream::try_unfold((body, Vec::new()), async |(mut body, mut unread)| {
        loop {
            // A large event comes in many pieces, and is not worth parsing after each.
            if unread.contains(&b'\n') {
                let mut values = serde_json::Deserializer::from_slice(&unread).into_iter();
                match values.next() {
                    Some(Ok(value)) => {
                        let rest = unread[values.byte_offset()..].trim_ascii_start().to_vec();
                        return Ok(Some((value, (body, rest))));
                    }
                    Some(Err(error)) if !error.is_eof() => {
                        return Err(kube::Error::SerdeError(error));
                    }
                    _ => {}
                }
            }

            let piece = match body.fill_buf().await {
                Ok([]) => return Ok(None),
                Ok(piece) => piece,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                Err(error) => return Err(kube::Error::ReadEvents(error)),
            };
            unread.extend_from_slice(piece);
            let length = piece.len();
            body.consume_unpin(length);
        }
    })
}

#[cfg(test)]
mod tests {
    use futures::TryStreamExt;
    use futures::io::BufReader;
    use serde_json::{Value, json};

    use super::*;

    #[tokio::test]
    async fn events_are_the_same_however_they_are_laid_out_and_cut_up() {
        let read = async |text: &str, size| {
            events::<Value>(BufReader::with_capacity(size, text.as_bytes()))
                .try_collect::<Vec<_>>()
                .await
                .ok()
        };
        let (one, two) = (
            json!({"type": "ADDED", "object": {"a": "}\n{é"}}),
            json!({"object": {"b": [12, true]}}),
        );
        for size in 1..200 {
            for text in [
                format!("{one}\n{two}\n"),
                format!("{one:#}{two:#}"),
                format!("{one}\n{two:#}\n{{\"cut"),
            ] {
                assert_eq!(
                    read(&text, size).await,
                    Some(vec![one.clone(), two.clone()]),
                    "{text} by {size}"
                );
            }
            assert_eq!(read(&format!("{one}\n<html>\n"), size).await, None);
        }
    }

    #[tokio::test]
    async fn a_refusal_has_the_code_of_its_response() {
        for (body, message) in [
            (r#"{"kind":"Status","code":404,"message":"no such Node"}"#, "no such Node"),
            (r#"{"ErrStatus":{"code":404}}"#, r#"{"ErrStatus":{"code":404}}"#),
            ("404 page not found\n", "404 page not found"),
        ] {
            let response = http::Response::builder()
                .status(404)
                .body(body.as_bytes().to_vec().into())
                .unwrap();
            let Err(kube::Error::Api(status)) = answer::<Value>(response).await else {
                panic!("{body}")
            };
            assert_eq!((status.code, &*status.message), (404, message));
        }
    }
}
