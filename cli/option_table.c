#include "cli/options.h"

#define AT(field) offsetof(struct options, field)

#define ALL ((FOR_BATCH << 1) - 1)
#define REPORTS (ALL & ~FOR_CONVERT)
#define EXPORTS (FOR_CONVERT | FOR_BATCH)
#define VERDICTS (FOR_DIFF | FOR_CHECK | FOR_BATCH)

// clang-format off
const struct option_spec option_table[] = {
	{"by", "KEY[,KEY...]", OPTION_STRING, AT(by), FOR_TOP | VERDICTS,
	 "function (default), line, address, class, file, module, process, thread, cpu, labels", .section = "View"},
	{"self", NULL, OPTION_FLAG, AT(self), FOR_TOP | VERDICTS, "self cost only"},
	{"inclusive", NULL, OPTION_FLAG, AT(inclusive), VERDICTS, "compare inclusive cost, not self cost"},
	{"sort", "self|inclusive|samples|calls|name", OPTION_CHOICE, AT(sort), FOR_TOP | FOR_BATCH,
	 "order of the rows (default: self)"},
	{"matrix", NULL, OPTION_FLAG, AT(matrix), FOR_TOP | FOR_BATCH, "show two keys as rows by columns, with totals"},
	{"function", "PATTERN", OPTION_LIST, AT(functions), FOR_CALLS | FOR_ANNOTATE,
	 "these functions, not the hottest"},
	{"bottom-up", NULL, OPTION_FLAG, AT(bottom_up), FOR_TREE | FOR_BATCH, "start from the leaves and show their callers"},
	{"depth", "N", OPTION_NUMBER, AT(depth), FOR_TREE | FOR_BATCH, "at most so many levels"},
	{"min-share", "PERCENT", OPTION_PERCENT, AT(min_share), FOR_TREE | FOR_ANNOTATE | FOR_CONVERT | VERDICTS,
	 "leave out, or do not judge, what has less of the total"},
	{"context", "N", OPTION_NUMBER, AT(context), FOR_ANNOTATE, "lines of source around the hot ones (default: 3)"},

	{"baseline", "PATH", OPTION_PATH, AT(baseline), FOR_CHECK | FOR_BATCH,
	 "a profile, or a folder of runs, to compare with", .section = "Comparison"},
	{"rules", "FILE", OPTION_PATH, AT(rules), FOR_CHECK | FOR_BATCH, "budgets and health limits, in JSON"},
	{"normalize", NULL, OPTION_FLAG, AT(normalize), VERDICTS, "scale every run to the baseline's total"},
	{"exact-names", NULL, OPTION_FLAG, AT(exact_names), VERDICTS,
	 "keep apart names that differ only in what a build adds"},
	{"threshold", "PERCENT", OPTION_PERCENT, AT(threshold), VERDICTS,
	 "least rise that counts (default: 5; one run a side: 25; exact counts: 2)"},
	{"total-threshold", "PERCENT", OPTION_PERCENT, AT(total_threshold), VERDICTS,
	 "the same for the total (default: as --threshold; exact counts: 1)"},
	{"significance", "PERCENT", OPTION_PERCENT, AT(significance), VERDICTS,
	 "chance of any false alarm with repeated runs (default: 1)"},

	{"output", "PATH", OPTION_PATH, AT(output), ALL, "where to write; .gz and .zst compress", 'o', "Output"},
	{"to", "FORMAT", OPTION_LIST, AT(to), EXPORTS | FOR_DIFF, "the export format, if the output's name does not say"},
	{"report", "COMMAND", OPTION_LIST, AT(reports), FOR_BATCH, "also write info, top, calls, tree, cpus or annotate"},
	{"shard", "I/N", OPTION_STRING, AT(shard), FOR_BATCH, "do only the Ith of N parts of the work, from 1"},
	{"format", "text|csv|json|markdown|junit|github", OPTION_CHOICE, AT(format), REPORTS,
	 "default: by the output's name, else text; the last two are for check"},
	{"rows", "N", OPTION_NUMBER, AT(rows), REPORTS, "at most so many rows; 0, the default for csv and json, is all", 'n'},
	{"split", "none|thread|cpu", OPTION_CHOICE, AT(split), EXPORTS, "callgrind: a part for each"},
	{"instructions", NULL, OPTION_FLAG, AT(instructions), EXPORTS, "callgrind, pprof: keep instruction addresses"},
	{"min-duration", "TIME", OPTION_STRING, AT(min_duration), EXPORTS, "chrome: leave out shorter slices, as in 2ms"},
	{"excel", NULL, OPTION_FLAG, AT(excel), ALL, "csv: begin with the byte-order mark that Excel needs"},
	{"separator", "CHARACTER", OPTION_STRING, AT(separator), ALL, "csv: between fields, such as ; or tab"},
	{"decimal-mark", "CHARACTER", OPTION_STRING, AT(decimal_mark), ALL, "csv: . or ,"},
	{"raw-names", NULL, OPTION_FLAG, AT(raw_names), ALL, "csv: no apostrophe before a name that looks like a formula"},

	{"event", "NAME[,NAME...]", OPTION_STRING, AT(events), ALL, "what to measure; A=B pairs events of different names",
	 'e', "Selection"},
	{"process", "PID|PATTERN", OPTION_LIST, AT(selection.processes), ALL, "only these processes"},
	{"thread", "TID|PATTERN", OPTION_LIST, AT(selection.threads), ALL, "only these threads"},
	{"module", "PATTERN", OPTION_LIST, AT(selection.modules), ALL, "only samples that fell in these modules"},
	{"cpu", "LIST", OPTION_STRING, AT(selection.cpus), ALL, "only these processors, as in 0,2-3"},
	{"time", "FROM..TO", OPTION_STRING, AT(selection.time), ALL, "only this stretch, in seconds from the start"},
	{"focus", "PATTERN", OPTION_LIST, AT(selection.focus), ALL, "only stacks with such a function"},
	{"ignore", "PATTERN", OPTION_LIST, AT(selection.ignore), ALL, "no stacks with such a function"},
	{"hide", "PATTERN", OPTION_LIST, AT(selection.hide), ALL, "take such functions out of stacks; callers get their cost"},
	{"rename", "PATTERN=NAME", OPTION_LIST, AT(selection.renames), ALL, "replace matches in function names; $1 is a group"},
	{"no-idle", NULL, OPTION_FLAG, AT(selection.no_idle), ALL, "leave out idle time"},
	{"inline", NULL, OPTION_FLAG, AT(inline_calls), ALL, "show inlined calls as frames"},

	{"symbols", "DIR", OPTION_PATH_LIST, AT(request.symbol_folders), ALL, "a folder, sysroot or store with binaries, debug files or PDBs",
	 .section = "Input"},
	{"exe", "FILE", OPTION_PATH, AT(request.exe), ALL, "the profiled program"},
	{"source", "DIR", OPTION_PATH_LIST, AT(source_folders), ALL, "a folder with the sources"},
	{"symbol-server", "URL", OPTION_LIST, AT(request.symbol_servers), ALL, "download symbols from a symbol store or debuginfod"},
	{"from", "FORMAT", OPTION_STRING, AT(request.from), ALL, "the input format, if its content does not say"},
	{"partial", NULL, OPTION_FLAG, AT(request.partial), ALL, "read a cut or unfinished capture up to its last whole record"},
	{"jobs", "N", OPTION_NUMBER, AT(jobs), ALL, "threads (default: one for each processor)", 'j'},
	{"quiet", NULL, OPTION_FLAG, AT(quiet), ALL, "no messages but errors", 'q'},
	{"help", NULL, OPTION_FLAG, AT(help), ALL, "show this help", 'h'},
	{0},
};
// clang-format on
