# A wrapper that is set as the custom binary may itself look for the tool on PATH.
PATH=${PATH#"${0%/*}":}

planward_chdir=
case $1 in -chdir=*) planward_chdir=$1 && shift ;; esac
planward_command=$1
case $1 in plan | apply | destroy | import | refresh | console)
	shift
	eval "set -- \"\$planward_command\" $planward_args \"\$@\""
	;;
esac

# The tool gets an interrupt too, and this must outlast it.
trap : INT
"$planward_tool" ${planward_chdir:+"$planward_chdir"} "$@"
planward_code=$?

case "$planward_command $2" in apply\ * | import\ * | refresh\ * | init\ * | "state push" | "workspace select")
	eval "set -- $planward_pull"
	"$planward_tool" ${planward_chdir:+"$planward_chdir"} "$@" >"$planward_states/$$" 2>/dev/null &&
		mv "$planward_states/$$" "$planward_states/$$.json"
	;;
esac
exit $planward_code
