# The man page.

function roff(text) {
    text = replace(replace(replace(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
    return "\\&" replace(replace(text, "`", "\\(ga"), "\n", "\n\\&")
}

function lines(text) { return roff(substr(text, 1, length(text) - 1)) }

function item(term, text) { print ".TP\n" term "\n" roff(text) }

function bold(text) { return "\\fB" roff(text) "\\fR" }

function describe(c,    f) {
    print ".SS " roff(usage[c]) "\n" roff(summary[c])
    for (f = 1; f <= flags[c]; f++) {
        if (heading[c, f] != "") print ".PP\n" roff(heading[c, f])
        if (name[c, f] == "help") continue
        item(bold("--" name[c, f]) (value[c, f] == "" ? "" : " \\fI" roff(value[c, f]) "\\fR"), help[c, f])
    }
    if (notes[c] != "") print ".PP\n" lines(notes[c])
    if (examples[c] != "") print ".PP\nExamples:\n.IP \"\" 2\n.EX\n" lines(examples[c]) "\n.EE"
}

END {
    print ".TH TUFA 1 \"\" \"" version "\"\n.nh\n.ad l"
    print ".SH NAME\ntufa \\- run, convert and serve TensorFlow models without TensorFlow"
    print ".SH SYNOPSIS\n.nf"
    for (c = 2; c <= commands; c++)
        if (!is_group[c]) print bold(path[c]) roff(substr(usage[c], length(path[c]) + 1))
    print ".fi\n.SH DESCRIPTION\n" roff(summary[1]) "\n" lines(notes[1])
    print ".PP\nResults go to standard output, and messages to standard error."
    print "A flag that ends in ... may be repeated."
    print ".SH COMMANDS"
    for (c = 2; c <= commands; c++) describe(c)
    print ".SH EXIT STATUS"
    item(bold(0), "Done.")
    item(bold(1), "Failed. The message names the cause.")
    item(bold(2), "Wrong usage.")
    print ".SH ENVIRONMENT"
    item(bold("TUFA_KERNELS"), "The kernels to use in place of the best: avx512, avx2, neon or portable.")
    print ".SH SEE ALSO\nThe full manual is in\n.IR share/doc/tufa ,\nunder the prefix that holds this page."
}
