// Help, the manual page and shell completion, all from the tables of commands, options and formats.
#pragma once

#include "cli/command.h"

void write_overview(struct output *out);
void write_command_help(const struct command *command, struct output *out);
void write_manual_page(struct output *out);
void write_bash_completion(struct output *out);
