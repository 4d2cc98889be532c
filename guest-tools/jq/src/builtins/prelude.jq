# The builtins that are written in jq. Only those that a program needs are parsed, so each starts a
# line with `def`, and comes after those that it calls.

# Errors and messages
def error(message): message | error;
def halt: 0 | _halt;
def halt_error($status):
  if $status | type != "number" then error("halt_error/1: number required") end
  | (if type == "string" then . elif . == null then "" else tojson + "\n" end | _complain) as $_
  | $status | _halt;
def halt_error: halt_error(5);
def stderr: (tojson | _complain) as $_ | .;
def debug: (["DEBUG:", .] | tojson + "\n" | _complain) as $_ | .;
def debug(messages): [messages | debug] as $_ | .;

# Selection
def select(condition): if condition then . else empty end;
def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(. >= []);
def scalars: select(. < []);
def scalars_or_empty: select(. < [] or length == 0);
def isfinite: type == "number" and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);
def abs: if . < 0 then -. end;

# Generators
def range($from; $to; $step): [$from, $to, $step] | _range;
def range($from; $to): [$from, $to, 1] | _range;
def range($to): [0, $to, 1] | _range;
def limit($count; items): if $count < 0 then items else _limit($count; items) end;
def first: .[0];
def last: .[-1];
def last(items): reduce items as $item (null; $item);
def nth($at): .[$at];
def nth($at; items):
  if $at < 0 then error("nth doesn't support negative indices") else first(skip($at; items)) end;
def isempty(items): first((items | false), true);
def repeat(items): def again: items, again; again;
def while(condition; next): def go: select(condition) | ., (next | go); go;
def until(condition; next): def go: if condition then . else next | go end; go;
def recurse: ..;
def recurse(children): def go: ., (children | go); go;
def recurse(children; condition): recurse(children | select(condition));
def recurse_down: ..;

# Arrays
def map(change): [.[] | change];
def add(items): [items] | add;
def any(items; condition): first((items | select(condition) | true), false);
def any(condition): any(.[]; condition);
def any: any(.[]; .);
def all(items; condition): any(items; condition | not) | not;
def all(condition): all(.[]; condition);
def all: all(.[]; .);
def sort_by(key): _sort_by(map([key]));
def group_by(key): _group_by(map([key]));
def unique_by(key): group_by(key) | map(.[0]);
def unique: _group_by(map(.)) | map(.[0]);
def min_by(key): _min_by(map([key]));
def max_by(key): _max_by(map([key]));
def min: _min_by(.);
def max: _max_by(.);
def flatten: _flatten(infinite);
def flatten($depth):
  if $depth < 0 then error("flatten depth must not be negative") else _flatten($depth) end;
def _nwise($size): def go: .[:$size], (.[$size:] | select(length > 0) | go); go;
def _nwise(items; $size): items | _nwise($size);
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def combinations: if length == 0 then [] else .[0][] as $head | .[1:] | combinations | [$head] + . end;
def combinations($count): [range($count) as $_ | .] | combinations;
def indices($wanted):
  if type == "array" then .[$wanted | if type == "array" then . else [.] end]
  elif type == "string" and ($wanted | type) == "string" then _string_indices($wanted)
  else .[$wanted] end;
def index($wanted): indices($wanted)[0];
def rindex($wanted): indices($wanted)[-1];
def in(container): . as $key | container | has($key);
def inside(whole): . as $part | whole | contains($part);

# Objects and paths
def map_values(change): .[] |= change;
def with_entries(change): to_entries | map(change) | from_entries;
def del(targets): delpaths([path(targets)]);
def paths: path(.[]? | ..);
def paths(condition): path(.[]? | .. | select(condition));
def leaf_paths: paths(scalars);
def pick(targets): . as $whole | reduce path(targets) as $at (null; setpath($at; $whole | getpath($at)));
def walk(change):
  def go: if type == "object" then map_values(go) elif type == "array" then map(go) end | change;
  go;

# Streams of [path, leaf] events
def tostream:
  def events($at):
    if . < [] or length == 0 then [$at, .]
    else keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($at + [$key])), [$at + $keys[-1:]] end;
  events([]);
def fromstream(events):
  foreach events as $event ({};
    if .complete then {} end
    | if $event | length == 2
      then setpath(["value"] + $event[0]; $event[1]) | .complete = ($event[0] == [])
      else .complete = ($event[0] | length == 1) end;
    select(.complete).value);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

# In the manner of SQL
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; combine): JOIN($index; rows; key) | combine;
def JOIN($index; key): [JOIN($index; .[]; key)];
def IN(candidates): . as $wanted | any(candidates; . == $wanted);
def IN(items; candidates): any(candidates == items; .);

# Regular expressions
def _pattern_and_flags:
  if type == "string" then [., null] elif type == "array" and length > 0 then .
  else error(type + " not a string or array") end;
def test($given): ($given | _pattern_and_flags) as [$pattern, $flags] | test($pattern; $flags);
def match(pattern; flags): _matches(pattern; flags)[];
def match($given): ($given | _pattern_and_flags) as [$pattern, $flags] | match($pattern; $flags);
def capture(pattern; flags): _captures(pattern; flags)[];
def capture($given): ($given | _pattern_and_flags) as [$pattern, $flags] | capture($pattern; $flags);
def scan($pattern; $flags):
  match($pattern; "g" + $flags) | if .captures == [] then .string else .captures | map(.string) end;
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _pieces($pattern; "g" + $flags);
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement; $flags): _substitute($pattern; replacement; $flags);
def sub($pattern; replacement): sub($pattern; replacement; null);
def gsub($pattern; replacement; $flags): sub($pattern; replacement; $flags + "g");
def gsub($pattern; replacement): sub($pattern; replacement; "g");

# Dates
def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;
