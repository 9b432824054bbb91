(* Burns time in an operator, whose symbol has escapes. *)
let[@inline never] ( +! ) sum rounds =
  let total = ref sum in
  for i = 1 to rounds do total := (!total * 3) lxor i done;
  !total

let () = ignore (Sys.opaque_identity (0 +! 200_000_000))
