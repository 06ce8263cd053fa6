# Each line is a script in base64. The answer is a line with its exit status, and its output in base64.
exec <>/dev/ttyS2 >&0
stty raw -echo clocal
echo ready
while read -r script; do
    echo "$script" | base64 -d >/run/script
    sh -e /run/script </dev/null >/run/output 2>&1
    echo "$? $(base64 -w0 /run/output)"
done
