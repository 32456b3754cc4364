case $PWD in
"$planward_unit" | "$planward_unit"/.terragrunt-cache/*) ;;
*)
	# This is a dependency. Its true outputs tell whether Terragrunt takes mock ones.
	[ "$1" = output ] || exec "$planward_tool" "$@"
	planward_outputs=$("$planward_tool" "$@") || exit
	printf '%s\n%s\n' "$PWD" "$planward_outputs" >"$planward_notes/outputs/$$"
	printf '%s\n' "$planward_outputs"
	exit
	;;
esac
case $1 in init | plan | apply) ;; *) exec "$planward_tool" "$@" ;; esac

# The directory's name follows from the checkout's path, which can differ from node to node.
[ -z "$planward_planned" ] || cd "$planward_planned" || exit
export -p >"$planward_notes/env"
pwd >"$planward_notes/dir"
if [ "$1" = init ]; then
	[ -n "$PLANWARD_UNIT_READY" ] || exec "$planward_tool" "$@"
	exit 0
fi

# Terragrunt passes an interrupt on only after 15 seconds, so the shim sends it to this process id.
# Terragrunt's own exit code does not say how the tool ended.
trap : INT TERM
"$planward_shell" -c 'echo $$ >"$0" && exec "$@"' "$planward_notes/pid" "$planward_tool" "$@"
planward_code=$?
echo $planward_code >"$planward_notes/code"
exit $planward_code
