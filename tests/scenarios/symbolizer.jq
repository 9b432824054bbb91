# Compares tests/describe ($ours, its lines) with llvm-symbolizer (the input, its JSON objects).
# $symbols is the output of nm. Prints for each address its kind of difference, and both answers.
# doc/names.md explains the kinds.

def plain_path:
    reduce (split("/")[] | select(. != "" and . != ".")) as $part
        ([]; if $part == ".." and length > 0 and last != ".." then .[:-1] else . + [$part] end);

def same_place($a; $b):
    $a.line == $b.line
    and ($a.line == 0 or $a.file == $b.file
         or ($a.file | plain_path) as $path | ($b.file | plain_path)[-($path | length):] == $path);

def our_frames:
    [range(1; length; 3) as $i | (.[$i + 2] | split(":")) as $place
     | {name: .[$i], symbol: .[$i + 1], file: $place[0], line: ($place[1] | tonumber)}];

def their_frames:
    [.Symbol[] | {symbol: (.FunctionName | split("@")[0] // ""), file: .FileName, line: .Line}];

def name_difference($a; $b; $address_of):
    if $a.symbol == $b.symbol then empty
    elif $address_of[$a.symbol] and $address_of[$a.symbol] == $address_of[$b.symbol] then "alias"
    elif $b.symbol == "" then (if $address_of[$a.symbol] then "no DWARF" else "UNEXPLAINED" end)
    elif ($b.symbol | ltrimstr("__GI_") | split("<")[0]) as $bare
         | ($a.name | contains($bare)) or ($bare | contains($a.name)) then "inlined name"
    else "UNEXPLAINED" end;

def difference($ours; $theirs; $address_of):
    if $ours == [] then (if $theirs[0].symbol == "" then "equal" else "UNEXPLAINED" end)
    elif ($ours | length) != ($theirs | length) then "UNEXPLAINED"
    elif any(range($ours | length); same_place($ours[.]; $theirs[.]) | not) then "UNEXPLAINED"
    else [range($ours | length) as $i | name_difference($ours[$i]; $theirs[$i]; $address_of)]
         | sort | first // "equal" end;

(reduce ($symbols | split("\n")[] | split(" ") | select(length == 3)) as $row
    ({}; .[$row[2] | split("@")[0]] = $row[0])) as $address_of
| ($ours | split("\n")) as $lines
| foreach inputs as $answer (-1; . + 1;
    ($lines[.] | split("\t") | our_frames) as $our | ($answer | their_frames) as $their
    | difference($our; $their; $address_of) as $kind
    | if $kind == "equal" then $kind else "\($kind)\t\($answer.Address)\t\($our)\t\($their)" end)
