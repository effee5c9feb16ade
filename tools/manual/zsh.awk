# Completion for zsh: a function for each command.

function function_of(c) { return "_" replace(path[c], " ", "_") }

function flag_spec(c, f,    about, action) {
    about = "[" replace(replace(help[c, f], "\\", "\\\\"), "]", "\\]") "]"
    if (value[c, f] == "") return "--" name[c, f] about
    action = takes[c, f] == "file" ? "_files" : takes[c, f] == "folder" ? "_files -/" : " "
    if (choices[c, f] != "") action = "(" choices[c, f] ")"
    return (value[c, f] ~ /\.\.\.$/ ? "*" : "") "--" name[c, f] "=" about ":" replace(value[c, f], ":", "\\:") ":" action
}

function write_command(c,    f) {
    printf "    _arguments -S"
    for (f = 1; f <= flags[c]; f++) printf " \\\n        %s", quote(flag_spec(c, f))
    print (has_operands[c] ? " '*:file:_files'" : "")
}

function write_group(c,    under) {
    print "    local -a names=("
    for (under = 2; under <= commands; under++)
        if (parent[under] == c) print "        " quote(word[under] ":" summary[under])
    print "        '--help:List the commands' '--version:Show the version'\n    )"
    print "    (( CURRENT > 2 )) || { _describe command names; return }"
    print "    shift words\n    (( CURRENT-- ))"
    print "    (( $+functions[" function_of(c) "_$words[1]] )) && " function_of(c) "_$words[1]"
}

END {
    print "#compdef tufa"
    for (c = 1; c <= commands; c++) {
        print function_of(c) "() {"
        if (is_group[c]) write_group(c)
        else write_command(c)
        print "}"
    }
    print "_tufa"
}
