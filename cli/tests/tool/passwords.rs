use crate::sandbox::Sandbox;

/// Each password has `QQ` in all its parts. `SERVER` stands for the host and port.
const URLS: [&str; 8] = [
    "postgres://game:QQ@SERVER/db",
    "postgresql://game@SERVER/db?password=QQ",
    "postgres://game:QQ@QQ/QQ@SERVER/db",
    "postgres://game:QQ\"QQ QQ\u{1b}QQ@SERVER/db",
    "postgres:/game:QQ@SERVER/db",
    "POSTGRES://game:QQ@SERVER/db",
    "mysql://game:QQ@SERVER/db",
    "host=127.0.0.1 password=QQ",
];

/// A loopback address that hangs up on everyone.
fn rude_server() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    address
}

#[test]
fn a_url_in_any_place_is_refused_without_its_password() {
    let (tool, server) = (Sandbox::new(), rude_server());
    tool.set("P k", "{}");
    for url in URLS.map(|url| url.replace("SERVER", &server)) {
        for line in [
            "'URL' stores",
            "stores 'URL'",
            "help 'URL'",
            "stores '--valut=URL'",
            "stores '--vault URL'",
            "stores '--json=URL'",
            "stores '-vURL'",
            "--vault 'URL'",
            "keys 'URL'",
            "export 'URL'",
            "import 'URL' - --yes",
            "get P k --at 'URL'",
            "get P k '--version=URL'",
            "diff P k 'URL'",
            "--vault 'URL' stores",
            "--vault 'URL' set P k -",
            "--vault 'URL' verify",
            "--vault 'URL' serve",
            "--vault 'URL' copy new",
            "copy 'URL'",
            "backup 'URL'",
            "salvage 'URL'",
            "set P k 'URL'",
            "import P 'URL'",
            "get P 'URL'",
            "get P k '--path=URL'",
        ] {
            let line = line.replace("URL", &url);
            let output =
                assert_cmd::Command::from(tool.command(&line)).write_stdin("1").unwrap_err();
            let output = output.as_output().unwrap();
            let all = String::from_utf8([&*output.stdout, &output.stderr].concat()).unwrap();
            assert!(all.starts_with("error: ") && !all.contains("QQ"), "{line}: {all}");
        }
    }
    assert_eq!(tool.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn help_and_usage_leave_out_the_environment() {
    let mut tool = Sandbox::new();
    tool.use_vault(URLS[0].replace("SERVER", &rude_server()));
    for (status, line) in [(0, "--help"), (0, "copy --help"), (2, ""), (2, "get"), (1, "stores")] {
        let printed = tool.run(status, line, "");
        assert!(!(printed.out + &printed.err).contains("QQ"), "{line}");
    }
}

#[test]
fn a_key_that_looks_like_a_url_is_still_a_key() {
    let tool = Sandbox::new();
    for key in ["https://ada@example.invalid/", "password=swordfish"] {
        tool.set(&format!("P {key}"), "1");
        assert!(tool.run(0, &format!("remove P {key}"), "").err.contains(key));
    }
}

#[cfg(all(unix, feature = "postgres"))]
#[test]
#[ignore = "needs PostgreSQL"]
fn an_undo_line_has_no_password_and_works_when_pasted() {
    let (url, password) = (crate::postgres::fresh_url(), crate::postgres::password());
    let tool = Sandbox::new();
    tool.set(&format!("--vault {url} P k"), "1");
    let without = url.replace(&format!(":{password}"), "");
    for (option, variable, lead, pasted_with) in [
        (format!("--vault {url}"), None, "To undo, with the password in PGPASSWORD", "PGPASSWORD"),
        (String::new(), Some(("PLAYERVAULT", &url)), "To undo", "PLAYERVAULT"),
        (format!("--vault {without}"), Some(("PGPASSWORD", &password)), "To undo", "PGPASSWORD"),
    ] {
        let removed = tool.command(&format!("{option} remove P k")).envs(variable).output();
        let err = String::from_utf8(removed.unwrap().stderr).unwrap();
        assert!(!err.contains(&password), "{err}");
        let (_, undo) = err.split_once(&format!("{lead}: playervault ")).expect(&err);

        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("\"$0\" {undo}"), env!("CARGO_BIN_EXE_playervault")]);
        shell.current_dir(tool.path("")).env_remove("PLAYERVAULT").env_remove("PGPASSWORD");
        assert!(!shell.output().unwrap().status.success());
        shell.env(pasted_with, if pasted_with == "PLAYERVAULT" { &url } else { &password });
        assert!(shell.output().unwrap().status.success(), "{undo}");
        assert_eq!(tool.ok(&format!("--vault {url} get P k")), "1\n");
    }
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn neither_a_right_nor_a_wrong_password_is_shown() {
    let (url, password) = (crate::postgres::fresh_url(), crate::postgres::password());
    let (tool, wrong) = (Sandbox::new(), url.replace(&password, &format!("{password}x")));
    tool.set("P k", "1");
    for (status, line) in [
        (3, format!("--vault {url} stores")),
        (1, format!("--vault {wrong} stores")),
        (1, format!("copy {wrong}")),
        (0, format!("--vault {url} import P - --yes")),
        (1, format!("copy {url}")),
        (0, format!("copy {}", crate::postgres::fresh_url())),
        (0, format!("--vault {url} salvage new")),
    ] {
        let printed = tool.run(status, &line, r#"{"key":"k","value":1}"#);
        assert!(!(printed.out + &printed.err).contains(&password), "{line}");
    }
}
