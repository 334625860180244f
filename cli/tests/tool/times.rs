use crate::sandbox::Sandbox;

#[test]
fn a_time_from_the_history_picks_that_version() {
    let tool = Sandbox::new();
    tool.set("P k", "1");
    tool.set("P k", "2");
    let time = tool.json("history P k")[1]["time"].as_str().unwrap().to_owned();
    assert_eq!(tool.ok(&format!("get P k --at {time}")), "1\n");
    assert_eq!(tool.ok(&format!("diff P k {time}")), "~ (whole value): 1 -> 2\n");
    tool.ok(&format!("restore P k --at {time}"));
    assert_eq!(tool.ok("get P k --at '0s ago'"), "1\n");
}

#[test]
fn each_form_is_echoed_as_it_was_read() {
    let tool = Sandbox::new();
    tool.set("P k", "1");
    for (time, echo) in [
        ("2020-01-02 14:30", "as 2020-01-02T13:30:00Z"),
        ("2020-07-02 14:30", "as 2020-07-02T12:30:00Z"),
        ("2020-01-02T14:30:00-05:00", "as 2020-01-02T19:30:00Z"),
        ("2h ago", "Reading \"2h ago\" as 2"),
        ("1 day 3 hours ago", "did not exist at"),
    ] {
        tool.fails(3, &format!("get P k --at '{time}'"), "", echo);
    }
    assert!(tool.run(0, "get P k --at 2999-01-01", "").err.contains("in the future"));
}

#[test]
fn a_time_that_needs_a_guess_is_refused() {
    let tool = Sandbox::new();
    for (time, cause) in [
        ("2026-10-25 02:30", "ambiguous"),
        ("2026-03-29 02:30", "skipped"),
        ("2h", "2h ago"),
        ("01/02/2026", "2027-01-02"),
        ("2026-01-02 14:30[Asia/Tokyo]", "2027-01-02"),
    ] {
        tool.fails(2, &format!("get P k --at '{time}'"), "", cause);
    }
}
