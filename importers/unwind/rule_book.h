// Finds the rule for an address in a module: from .eh_frame or .debug_frame, else from the look of the code. Each
// rule is worked out once. A book serves one thread at a time; the rules that it gives never change or move.
#pragma once

#include "importers/request.h"
#include "importers/unwind/rule.h"
#include "model/profile.h"

// Zero it and set the first three.
struct rule_book {
	const struct profile *profile;
	const struct request *want;
	const char *capture_path;
	VEC(struct module_rules *) modules; // by id
	struct arena arena;
};

// NULL for memory that holds no code, such as a stack.
const struct rule *rule_book_find(struct rule_book *book, const struct machine *machine, module_id module,
				  uint64_t address);
void rule_book_deinit(struct rule_book *book);
