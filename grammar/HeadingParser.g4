// An operation's heading: which slots each operation takes, how many, and in what order.
//
// The tokens come from src/parser/heading/scan.ts. Fence pairing needs that scan before anything is known to be a
// statement, so a generated lexer would be a second reader of the same characters. Every decision here is LL(1), which
// keeps adaptive prediction, and its cold start, off the path of a turn.
parser grammar HeadingParser;

tokens {
    NOTE, FIND, READ, EDIT, COPY, MOVE, KILL, SEND, WAIT, WORK, FORK, BARE, OPEN, FOLD, LOOK, EXEC,
    TARGET,  // (src/cart.ts)
    SCOPE,   // <10,40>
    OPTIONS, // [{"cwd":"web"}]
    TEXT,    // a pattern, or a body begun on the heading line
    ASIDE    // <!-- why -->
}

heading
    : ( NOTE
      | (FIND | READ | EDIT | KILL | OPEN | FOLD | LOOK | SEND | WAIT | EXEC) (target=TARGET)? own=modifiers
      | (WORK | FORK | BARE) (target=TARGET own=modifiers)?
      | (COPY | MOVE) target=TARGET own=modifiers destination=TARGET destined=modifiers
      )
      (words=TEXT)? (aside=ASIDE)? EOF
    ;

// These bind to the target on their left.
modifiers
    : (blocks+=OPTIONS)* (scope=SCOPE (blocks+=OPTIONS)*)?
    ;
