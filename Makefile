# `make` builds build/profkit. README.md lists the other goals.

BUILD ?= build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(JOBS)
endif
MAKEFLAGS += --no-print-directory

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers $(if $(CI)$(WERROR),-Werror)
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -I. -isystem /usr/include/libxml2 $(WARNINGS)
LIBS := -pthread -Wl,--as-needed -ldw -lelf -liberty -larchive -lxml2 -ljansson -lpcre2-8 -lcsv -lzstd -ldeflate -llzma -lz -lm

VERSION := $(shell sed -n 's/.*PROFKIT_VERSION "\(.*\)"/\1/p' model/version.h)
LAYERS := model importers analyses exporters
sources_in = $(sort $(shell find $(1) -name '*.c'))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(1))
LIBRARY_OBJECTS := $(call objects_of,$(call sources_in,$(LAYERS)))
CLI_OBJECTS := $(call objects_of,$(call sources_in,cli))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects_of,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
BENCH_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
C_FILES = $(sort $(shell find $(LAYERS) cli tests -name '*.[ch]' -not -path 'tests/data/*'))

.PHONY: all deps demo test unit-test cli-test sanitize race fuzzers fuzz-replay corpus bench lint format clean
.PHONY: install uninstall dist deb
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/profkit

# Nothing is compiled until `deps`, if it was asked for, has finished.
$(BUILD)/%.o: %.c | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT '$$(BUILD)/$*.o' -c $< -o $@

# Scripts, styles and templates that exporters embed.
$(filter $(BUILD)/exporters/%,$(LIBRARY_OBJECTS)): $(shell find exporters -name '*.js' -o -name '*.css' -o -name '*.html')

$(BUILD)/profkit: $(CLI_OBJECTS) $(LIBRARY_OBJECTS)
	@echo link $@
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(LIBRARY_OBJECTS)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(FUZZERS): %: %.o $(LIBRARY_OBJECTS)
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

$(BENCH_TOOLS): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

deps:
	@.ci/install-packages build $(if $(filter test sanitize race lint,$(MAKECMDGOALS)),test) $(filter lint bench deb,$(MAKECMDGOALS))
	@$(if $(filter test,$(MAKECMDGOALS)),.ci/install-trace-engine)

demo: $(BUILD)/profkit
	$(BUILD)/profkit convert tests/data/demo/perf.data.zst --symbols tests/data/demo -o $(BUILD)/callgrind.out.demo
	$(BUILD)/profkit top -n 10 $(BUILD)/callgrind.out.demo
	@echo "Open it with: kcachegrind $(BUILD)/callgrind.out.demo"

test: unit-test cli-test

unit-test: $(UNIT_TESTS)
	@for test in $^; do $$test || exit; done

cli-test: $(BUILD)/profkit
	PROFKIT=$(abspath $<) $(PYTHON) -m pytest -q -rs -n $(JOBS) tests/cli $(TEST_OPTIONS)

SANITIZED := CC=clang CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all $(EXTRA_FLAGS)'

sanitize:
	$(MAKE) $(SANITIZED) BUILD=build/sanitize TEST_OPTIONS="-m 'not viewer and not unsanitized'" test fuzz-replay

race:
	$(MAKE) CC=clang CFLAGS='-O1 -g -fsanitize=thread' BUILD=build/race TEST_OPTIONS='-m threads' cli-test

fuzzers:
	$(MAKE) EXTRA_FLAGS=-fsanitize=fuzzer-no-link instrumented-fuzzers

.PHONY: instrumented-fuzzers
instrumented-fuzzers:
	$(MAKE) $(SANITIZED) BUILD=build/fuzz $(patsubst $(BUILD)/%,build/fuzz/%,$(FUZZERS))

# Runs each fuzz target once over the inputs kept for it.
fuzz-replay: $(FUZZERS)
	@for folder in $(wildcard tests/fuzz/inputs/*); do \
		echo "replay $$folder"; \
		$(BUILD)/tests/fuzz/$${folder##*/} $$folder/* >$(BUILD)/replay.log 2>&1 || { cat $(BUILD)/replay.log; exit 1; }; \
	done

corpus: $(BUILD)/profkit
	PROFKIT=$(abspath $<) $(PYTHON) tests/corpus/check.py $(CORPUS) $(ONLY)

bench: $(BUILD)/profkit $(BENCH_TOOLS)
	PROFKIT=$(abspath $<) $(PYTHON) tests/bench/run.py $(ONLY)

TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%,$(filter %.c,$(C_FILES)))

# At the analyser's own depth of search, it alone would take half of the time that CI has.
$(BUILD)/tidy/%.c: %.c .clang-tidy $(BUILD)/%.o
	@clang-tidy --quiet $< -- $(PROJECT_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=20000 2>/dev/null
	@mkdir -p $(@D) && touch $@

lint: $(TIDY_STAMPS)
	clang-format --dry-run -Werror $(C_FILES)
	.ci/check-layers
	.ci/lint-scripts
	$(PYTHON) -m flake8 tests
	shellcheck $(shell grep -rlE '^\#!.*(ba)?sh$$' .ci tests)

format:
	@clang-format -i $(C_FILES)

INSTALLED := $(DESTDIR)$(PREFIX)

install: $(BUILD)/profkit
	install -D $< '$(INSTALLED)/bin/profkit'
	$< --man-page | install -Dm644 /dev/stdin '$(INSTALLED)/share/man/man1/profkit.1'
	$< --bash-completion | install -Dm644 /dev/stdin '$(INSTALLED)/share/bash-completion/completions/profkit'
	find README.md CHANGELOG.md LICENSE docs -type f -exec install -Dm644 {} '$(INSTALLED)/share/doc/profkit/{}' ';'

uninstall:
	rm -f '$(INSTALLED)/bin/profkit' '$(INSTALLED)/share/man/man1/profkit.1' \
		'$(INSTALLED)/share/bash-completion/completions/profkit'
	rm -rf '$(INSTALLED)/share/doc/profkit'

# What is committed, not what is in the work tree.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=profkit-$(VERSION)/ -o $(BUILD)/profkit-$(VERSION).tar.gz HEAD

deb: $(BUILD)/profkit
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	.ci/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

clean:
	rm -rf build

-include $(shell find $(addprefix $(BUILD)/,$(LAYERS) cli tests) -name '*.d' 2>/dev/null)
