# Completion for fish.

function offer(condition, rest) { print "complete -c tufa -n " quote(condition) " " rest }

# The words so far are the command's own, or start with them.
function right_after(c) { return "__tufa_after \"^" path[c] " \\$\"" }
function within(c) { return "__tufa_after \"^" path[c] " \"" }

function value_of(c, f) {
    if (value[c, f] == "") return ""
    if (takes[c, f] == "file") return " -r -F"
    return " -x -a " quote(takes[c, f] == "folder" ? "(__fish_complete_directories)" : choices[c, f])
}

END {
    print "function __tufa_after"
    print "    string match -qr -- $argv[1] (string join -- ' ' tufa (commandline -opc)[2..] '')"
    print "end"
    for (c = 1; c <= commands; c++) {
        if (is_group[c]) offer(right_after(c), "-f -l help -l version")
        else if (!has_operands[c]) offer(within(c), "-f")
        if (c > 1) offer(right_after(parent[c]), "-f -a " word[c] " -d " quote(summary[c]))
        for (f = 1; f <= flags[c]; f++)
            offer(within(c), "-l " name[c, f] value_of(c, f) " -d " quote(help[c, f]))
    }
}
