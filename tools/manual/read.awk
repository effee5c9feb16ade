# Reads the help of every command, for the script that follows this one to write out.
#   Command c of commands: path, summary, usage, notes, examples, parent, word, is_group, has_operands
#   Flag f of flags[c]:    name, value, help, heading, choices, takes ("file", "folder" or "")

function read_flag(line,    f, rest) {
    f = ++flags[c]
    match(line, /--[a-z0-9_-]+/)
    name[c, f] = substr(line, RSTART + 2, RLENGTH - 2)
    rest = substr(line, RSTART + RLENGTH)
    if (match(rest, /^=[^ ]+/) || match(rest, /^ [^ ]+  /)) {
        value[c, f] = trim(substr(rest, 2, RLENGTH - 1))
        rest = substr(rest, RLENGTH + 1)
    }
    help[c, f] = trim(rest)
    heading[c, f] = next_heading
    next_heading = ""
    if (value[c, f] ~ /^[a-z0-9]+(\|[a-z0-9]+)+$/) choices[c, f] = replace(value[c, f], "|", " ")
    takes[c, f] = value[c, f] ~ /FOLDER/ ? "folder" : value[c, f] ~ /FILE|PATH/ ? "file" : ""
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

# Literally: awks differ over backslashes in gsub.
function replace(text, old, new,    done, at) {
    for (done = ""; (at = index(text, old)); text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

function quote(text) { return "'" replace(text, "'", "'\\''") "'" }

/^@/ {
    c = ++commands
    path[c] = substr($0, 2)
    word[c] = NF > 1 ? $NF : ""
    number[path[c]] = c
    if (NF > 1) is_group[parent[c] = number[substr(path[c], 1, length(path[c]) - length($NF) - 1)]] = 1
    in_examples = 0
    next
}
/^$/ { next }
summary[c] == "" { summary[c] = $0; next }
/^Usage: / {
    usage[c] = substr($0, length("Usage: ") + 1)
    has_operands[c] = usage[c] != path[c] " [flags]"
    next
}
/^Examples:$/ { in_examples = 1; next }
in_examples { examples[c] = examples[c] trim($0) "\n"; next }
/^  --/ { read_flag($0); next }
/^   / { help[c, flags[c]] = trim(help[c, flags[c]] " " trim($0)); next }
/^  / { next } # a command, whose own help follows
/:$/ { next_heading = $0; next }
{ notes[c] = notes[c] $0 "\n" }
