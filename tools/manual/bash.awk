# Completion for bash. It does not need the bash-completion package.

END {
    print "_tufa() {"
    print "    local command=tufa word words= flag=${COMP_WORDS[COMP_CWORD - 1]} typed=$2"
    print "    # Bash makes a word of the = in --flag=value."
    print "    [[ ${COMP_WORDS[COMP_CWORD]} != = && $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD - 1}\"; do"
    printf "        case \"$command $word\" in "
    for (c = 2; c <= commands; c++) printf "%s%s", (c > 2 ? "|" : ""), quote(path[c])
    print ") command+=\" $word\" ;; esac\n    done"
    print "    case \"$command $flag\" in"
    for (c = 1; c <= commands; c++)
        for (f = 1; f <= flags[c]; f++)
            if (value[c, f] != "") print "    " quote(path[c] " --" name[c, f]) ") " value_of(c, f) " ;;"
    print "    *) case \"$command:$typed\" in"
    for (c = 1; c <= commands; c++) {
        words = ""
        for (f = 1; f <= flags[c]; f++) words = words " --" name[c, f]
        for (under = 2; under <= commands; under++) if (parent[under] == c) words = words " " word[under]
        if (is_group[c]) words = words " --help --version"
        print "        " quote(path[c] ":") (has_operands[c] && !is_group[c] ? "-" : "") "*) words=" quote(words) " ;;"
    }
    print "        *) compopt -o default; return ;;\n        esac ;;\n    esac"
    print "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$typed\")"
    print "}\ncomplete -F _tufa tufa"
}

function value_of(c, f) {
    if (takes[c, f] == "") return "words=" quote(choices[c, f])
    return "compopt -o " (takes[c, f] == "file" ? "default" : "dirnames") "; return"
}
