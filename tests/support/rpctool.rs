//! A stand-in for `vmware-rpctool` and `vmtoolsd --cmd`, whose host is a folder.

/// A shell script's body. In `host`, each key is a file `guestinfo.KEY`, `requests` is the log,
/// and a file `refuse-PROGRAM` holds what that program says to every request. The request that
/// starts with the text in `refuse-once` fails once, and those that start with `refuse-always` always.
pub fn script(host: &str) -> String {
    format!(
        r#"cd '{host}' || exit 2
program=${{0##*/}}
if [ "$program" = vmtoolsd ]; then [ "$1" = --cmd ] || exit 2; shift; fi
[ $# = 1 ] || exit 2
if [ -e "refuse-$program" ]; then cat "refuse-$program" >&2; exit 1; fi
printf '%s\n' "$1" >>requests
for rule in refuse-once refuse-always; do
  [ -e $rule ] || continue
  case $1 in "$(cat $rule)"*) rm -f refuse-once; echo 'Not now' >&2; exit 1 ;; esac
done
rest=${{1#* }}
case $1 in
'info-get '*) [ -e "$rest" ] || {{ echo 'No value found' >&2; exit 1; }}; cat "$rest"; echo ;;
'info-set '*' '?*) printf %s "${{rest#* }}" >"${{rest%% *}}"; echo ;;
'deployPkg.update.state 4 103 '*) echo queryNicsSupported ;;
'deployPkg.update.state 4 104 '*) if [ -e unplugged ]; then echo disconnected; else echo connected; fi ;;
'deployPkg.update.state '*) echo ;;
*) echo 'Unknown command' >&2; exit 1 ;;
esac"#
    )
}
