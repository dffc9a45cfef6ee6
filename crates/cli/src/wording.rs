//! The library's errors in the terms of the command line.

/// Options whose flag is not simply their name, or that come with a value.
const FLAGS: [(&str, &str); 10] = [
    ("Options::nodes_header = true", "--nodes-header yes"),
    ("Options::nodes_header = false", "--nodes-header no"),
    ("Options::edges_header = true", "--edges-header yes"),
    ("Options::edges_header = false", "--edges-header no"),
    ("Options::decimal = Point", "--decimal point"),
    ("Options::decimal = Comma", "--decimal comma"),
    ("Options::dates = DayFirst", "--dates day-first"),
    ("Options::dates = MonthFirst", "--dates month-first"),
    ("Options::classes", "--class"),
    ("Options::kinds", "--kind"),
];

/// The message with each option that it names, such as `Options::split_by`, as its flag.
pub fn with_flags(message: &str) -> String {
    let message = FLAGS.iter().fold(message.to_owned(), |text, (option, flag)| text.replace(option, flag));
    let mut pieces = message.split("Options::");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let end = piece.find(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
        let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
        format!("{text}--{}{rest}", name.replace('_', "-"))
    })
}
