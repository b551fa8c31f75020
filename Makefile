PREFIX ?= /usr
BINDIR ?= $(PREFIX)/bin
UNITDIR ?= $(PREFIX)/lib/systemd/system
PRESETDIR ?= $(PREFIX)/lib/systemd/system-preset
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
DRACUTDIR ?= $(PREFIX)/lib/dracut/modules.d
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# The binary reads its vendor configuration here, whatever the prefix.
CONFIGDIR = /usr/lib/firstlight/config.d

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
BINARY ?= $(CARGO_TARGET_DIR)/release/firstlight
PACKAGES ?= $(CARGO_TARGET_DIR)/packages
# Empty to skip rpmlint and lintian.
LINT ?= yes
# Given a BINARY, the packages wrap it instead of building from source.
PREBUILT = $(if $(filter file,$(origin BINARY)),,$(BINARY))

# The boot and backend tests need taps and mounts. Only they run as root, not cargo.
AS_ROOT = $(if $(filter 0,$(shell id -u)),,--config 'target."cfg(unix)".runner="sudo --preserve-env=ROUNDS,CASES,TIMELINE"')
SCRIPTS = $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env |busybox )?(ba)?sh' -- ':!*.md' ':!*.rs' ':!tests/fixtures' ':!tests/boot/seeds')

.PHONY: build demo test test-crash test-differential test-afterburn afterburn test-counterparts test-backends test-boot fuzz bench lint generate install install-compat dist rpm deb test-install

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

test-crash:
	@packaging/deps build test
	CRASH_SWEEP=full $(CARGO) test --locked --test crash -- --nocapture
	$(CARGO) $(AS_ROOT) test --locked --test crash -- --nocapture --ignored

# SAMPLES names a folder of user-data files to try as well.
test-differential:
	@packaging/deps build test
	@[ -x "$${XDG_CACHE_HOME:-$$HOME/.cache}/firstlight/cloud-init/bin/python" ] || benches/cloud-init
	$(CARGO) test --locked --test differential

test-afterburn: afterburn
	$(CARGO) test --locked --test afterburn

test-counterparts:
	@packaging/deps build test counterparts
	@tests/counterparts/install
	$(CARGO) test --locked --test counterparts

# The program that ours is compared with.
afterburn:
	@packaging/deps build test
	@command -v afterburn >/dev/null || $(CARGO) install --locked afterburn

test-backends:
	@packaging/deps build boot
	$(CARGO) $(AS_ROOT) test --locked --test backends

# SCENARIO picks tests by name. RELEASE=1 boots the release build.
test-boot:
	@packaging/deps build boot
	$(CARGO) $(AS_ROOT) test --locked $(if $(RELEASE),--release) --test boot -- --test-threads=1 --nocapture $(SCENARIO)

# FUZZ names targets. Each gets FUZZ_SECONDS.
FUZZ_SECONDS ?= 600
fuzz:
	@packaging/deps build test fuzz
	@command -v cargo-fuzz >/dev/null || $(CARGO) install --locked cargo-fuzz
	fuzz/run $(FUZZ_SECONDS) $(FUZZ)

# BENCH picks benchmarks by name. `boot` runs only when named, ROUNDS times.
bench:
	@packaging/deps build bench $(filter boot,$(BENCH))
	$(CARGO) $(if $(filter boot,$(BENCH)),$(AS_ROOT)) bench --locked --bench speed -- $(BENCH)

lint:
	@packaging/deps build lint
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) clippy --locked --test afterburn --test backends --test boot --test counterparts --test differential -- -D warnings
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	shellcheck $(SCRIPTS)

# The manual pages and completions, from the command line's definition.
generate:
	UPDATE_EXPECTED=1 $(CARGO) test --locked --test cli generated::

dist:
	@packaging/build dist "$(PACKAGES)"

rpm deb:
	@packaging/deps build $@
	@LINT=$(LINT) packaging/build $@ "$(PACKAGES)" $(PREBUILT)

test-install:
	@packaging/deps build demo
	packaging/check-cargo-install "$(CARGO_TARGET_DIR)/cargo-install"

# Builds nothing, so that cargo never runs under sudo: run `make` first.
install:
	install -D -m 755 "$(BINARY)" "$(DESTDIR)$(BINDIR)/firstlight"
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" systemd/*.service systemd/*.path systemd/*.target
	sed -i 's|=/usr/bin/firstlight |=$(BINDIR)/firstlight |' "$(DESTDIR)$(UNITDIR)"/firstlight-*.service
	install -D -m 644 -t "$(DESTDIR)$(PRESETDIR)" systemd/*.preset
	install -D -m 644 -t "$(DESTDIR)$(UDEVDIR)" udev/*.rules
	install -D -m 755 -t "$(DESTDIR)$(DRACUTDIR)/30firstlight" dracut/30firstlight/*.sh
	install -m 644 -t "$(DESTDIR)$(DRACUTDIR)/30firstlight" dracut/30firstlight/*.service dracut/30firstlight/*.conf
	install -D -m 644 -t "$(DESTDIR)$(CONFIGDIR)" config/*.yaml
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" packaging/generated/firstlight*.1
	install -D -m 644 packaging/generated/firstlight.bash "$(DESTDIR)$(DATADIR)/bash-completion/completions/firstlight"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d" packaging/generated/firstlight.fish
	install -D -m 644 -t "$(DESTDIR)$(ZSHDIR)" packaging/generated/_firstlight

# Takes the names of Afterburn and cloud-init. It fails rather than replace either program.
install-compat:
	install -d "$(DESTDIR)$(BINDIR)"
	for name in afterburn cloud-init cloud-id; do \
		link="$(DESTDIR)$(BINDIR)/$$name"; \
		[ "$$(readlink "$$link")" = firstlight ] || ln -s firstlight "$$link" || exit; \
	done
	install -m 755 -t "$(DESTDIR)$(BINDIR)" packaging/compat/cloud-init-per
	install -D -m 644 -t "$(DESTDIR)$(CONFIGDIR)" config/compat/*.yaml
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" systemd/compat/*.service systemd/compat/*.target
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)/firstlight-early.service.d" systemd/compat/cloud-init.conf
	sed -i 's|=/usr/bin/afterburn |=$(BINDIR)/afterburn |' "$(DESTDIR)$(UNITDIR)"/afterburn*.service
	install -D -m 644 -t "$(DESTDIR)$(PRESETDIR)" systemd/compat/*.preset
	install -D -m 755 -t "$(DESTDIR)$(DRACUTDIR)/30afterburn" dracut/30afterburn/*.sh
	install -m 644 -t "$(DESTDIR)$(DRACUTDIR)/30afterburn" dracut/30afterburn/*.service
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" packaging/generated/afterburn.1 packaging/generated/cloud-*.1 packaging/compat/*.1
