use crate::sandbox::Sandbox;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn as_people_save(text: &str) -> [Vec<u8>; 5] {
    [
        text.into(),
        format!("\u{feff}{text}").into(),
        format!("\r\n{}\r\n \r\n", text.replace('\n', "\r\n\r\n")).into(),
        utf16(text, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
    ]
}

#[test]
fn every_way_of_saving_gives_the_same_records() {
    let tool = Sandbox::new();
    let lines = "{\"key\":\"Zoë\",\"value\":\"🐺\"}\n{\"key\":\"b\",\"value\":2}\n";
    let array = "[\n{\n\"key\": \"Zoë\",\n\"value\": \"🐺\"\n},\n{\"key\": \"b\", \"value\": 2}\n]";
    for (store, file) in [lines, array].into_iter().flat_map(as_people_save).enumerate() {
        tool.run(0, &format!("import {store} - --yes"), file);
        assert_eq!(tool.ok(&format!("export {store}")), lines);
    }
}

#[test]
fn every_way_of_saving_gives_the_same_value() {
    let tool = Sandbox::new();
    // Long enough for characters to straddle the ends of buffers.
    let name = "ë€🐺".repeat(40_000);
    for file in as_people_save(&format!("[\n\"{name}\"\n]")) {
        tool.run(0, "set P k -", file);
        assert!(tool.ok("get P k --json") == format!("[\"{name}\"]\n"));
    }
}

#[test]
fn invalid_text_is_an_error_with_its_line() {
    let tool = Sandbox::new();
    let lone_surrogate = [utf16("\n\"", u16::to_le_bytes), vec![0x00, 0xd8, b'"', 0]].concat();
    for file in [b"\n\"Zo\xeb\"".to_vec(), b"\xef\xbb\xbf\n\"\xc3".to_vec(), lone_surrogate] {
        for line in ["set P k -", "import P - --yes"] {
            tool.fails(1, line, file.clone(), "line 2: the text is not valid UTF-8");
        }
    }
}
