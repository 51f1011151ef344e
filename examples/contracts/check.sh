#!/bin/sh
# Refuses the answer on stdin unless it gives some notice, and each number of days in it stands in a contract.
days=$(grep -Eo '[0-9]+ days' | tr -dc '0-9\n')
[ -n "$days" ] || { echo "It gives no number of days." && exit 1; }
for n in $days; do
	grep -qw "$n days" ./*.md || { echo "No contract says $n days." && exit 1; }
done
