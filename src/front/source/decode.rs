//! From the bytes of a file to text whose lines end in `\n`, as CPython reads it.

use encoding_rs::Encoding;

use crate::diagnostic::{Diagnostic, line_at};
use crate::limits;

pub fn decode(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let refuse = |message: String| Diagnostic::without_place(message);
    if bytes.len() > limits::FILE_BYTES {
        return Err(refuse(format!("{name} is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)));
    }
    let text = match (Encoding::for_bom(bytes), cookie(bytes)) {
        (Some((encoding, _)), _) if encoding != encoding_rs::UTF_8 => {
            return Err(refuse(format!("{name} is in UTF-16, which Python does not read")).help("save it as UTF-8"));
        }
        (Some((encoding, mark)), _) => decode_as(encoding, name, &bytes[mark..])?,
        (None, None) => decode_as(encoding_rs::UTF_8, name, bytes)?,
        // The web's "latin1" is Windows-1252.
        (None, Some(label)) if is_latin_1(&label) => encoding_rs::mem::decode_latin1(bytes).into_owned(),
        (None, Some(label)) => {
            let encoding = encoding_named(&label).ok_or_else(|| {
                refuse(format!("{name} declares the unknown encoding `{label}`")).help("save the file as UTF-8")
            })?;
            decode_as(encoding, name, bytes)?
        }
    };
    if let Some(at) = text.find('\0') {
        let line = line_at(text.as_bytes(), at);
        return Err(refuse(format!("{name}:{line} holds a null byte, so the file is not Python source")));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

fn decode_as(encoding: &'static Encoding, name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into).ok_or_else(|| {
        let place = if encoding == encoding_rs::UTF_8 {
            format!("{name}:{}", line_at(bytes, Encoding::utf8_valid_up_to(bytes)))
        } else {
            name.to_owned()
        };
        Diagnostic::without_place(format!("{place} is not valid {}", encoding.name()))
            .help("save the file as UTF-8, or name its encoding on the first line: `# coding: latin-1`")
    })
}

/// The encoding that a comment on one of the first two lines names (PEP 263), in lower case with hyphens.
fn cookie(bytes: &[u8]) -> Option<String> {
    for line in bytes.split(|&byte| byte == b'\n').take(2) {
        let line = String::from_utf8_lossy(line.trim_ascii());
        if !line.is_empty() && !line.starts_with('#') {
            return None;
        }
        for after in line.split("coding").skip(1).filter_map(|after| after.strip_prefix([':', '='])) {
            let is_label = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
            let label: String = after.trim_start().chars().take_while(is_label).collect();
            if !label.is_empty() {
                return Some(label.to_lowercase().replace('_', "-"));
            }
        }
    }
    None
}

fn is_latin_1(label: &str) -> bool {
    ["latin-1", "latin1", "latin", "l1", "iso-8859-1", "iso8859-1", "iso-latin-1"].contains(&label)
}

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let web_name = match label {
        _ if label.starts_with("utf-8") => "utf-8",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "mac-roman" => "macintosh",
        "latin-9" | "latin9" => "iso-8859-15",
        other => other,
    };
    let spellings = [web_name.to_owned(), web_name.replace('-', "")];
    let found = spellings.iter().find_map(|spelling| Encoding::for_label_no_replacement(spelling.as_bytes()));
    found.filter(|encoding| encoding.is_ascii_compatible())
}
