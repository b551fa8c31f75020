PREFIX ?= /usr
BINDIR ?= $(PREFIX)/bin
UNITDIR ?= $(PREFIX)/lib/systemd/system
PRESETDIR ?= $(PREFIX)/lib/systemd/system-preset
DRACUTDIR ?= $(PREFIX)/lib/dracut/modules.d

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
BINARY ?= $(CARGO_TARGET_DIR)/release/firstlight

# The boot and backend tests need taps and mounts. Only they run as root, not cargo.
AS_ROOT = $(if $(filter 0,$(shell id -u)),,--config 'target."cfg(unix)".runner="sudo"')
SCRIPTS = $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env |busybox )?(ba)?sh' -- ':!*.md' ':!*.rs' ':!tests/fixtures')

.PHONY: build demo test test-backends test-boot bench lint install

build:
	@packaging/deps build
	$(CARGO) build --locked --release

demo:
	@packaging/deps build demo
	$(CARGO) build --locked
	@docs/examples/demo $(CARGO_TARGET_DIR)/debug/firstlight

test:
	@packaging/deps build test
	$(CARGO) test --locked

test-backends:
	@packaging/deps build boot
	$(CARGO) $(AS_ROOT) test --locked --test backends

# SCENARIO picks tests by name. RELEASE=1 boots the release build.
test-boot:
	@packaging/deps build boot
	$(CARGO) $(AS_ROOT) test --locked $(if $(RELEASE),--release) --test boot -- --test-threads=1 --nocapture $(SCENARIO)

# BENCH picks benchmarks by name.
bench:
	@packaging/deps build bench
	$(CARGO) bench --locked --bench speed -- $(BENCH)

lint:
	@packaging/deps build lint
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) clippy --locked --test backends --test boot -- -D warnings
	shellcheck $(SCRIPTS)

# Builds nothing, so that cargo never runs under sudo: run `make` first.
install:
	install -D -m 755 "$(BINARY)" "$(DESTDIR)$(BINDIR)/firstlight"
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" systemd/*.service
	sed -i 's|=/usr/bin/firstlight |=$(BINDIR)/firstlight |' "$(DESTDIR)$(UNITDIR)"/firstlight-*.service
	install -D -m 644 -t "$(DESTDIR)$(PRESETDIR)" systemd/*.preset
	install -D -m 755 -t "$(DESTDIR)$(DRACUTDIR)/30firstlight" dracut/30firstlight/*.sh
	install -m 644 -t "$(DESTDIR)$(DRACUTDIR)/30firstlight" dracut/30firstlight/*.service dracut/30firstlight/*.conf
