/** Decodes HTML character references: all numeric ones, and the named ones of HTML 4. Others are left unchanged. */

/** Names for consecutive code points. A dash stands for a code point that has no name. */
const NAMED_RANGES: [first: number, names: string][] = [
  [0xa0, 'nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr'],
  [0xb0, 'deg plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest'],
  [0xc0, 'Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml'],
  [0xd0, 'ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig'],
  [0xe0, 'agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml'],
  [0xf0, 'eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml'],
  [0x391, 'Alpha Beta Gamma Delta Epsilon Zeta Eta Theta Iota Kappa Lambda Mu Nu Xi Omicron Pi Rho'],
  [0x3a3, 'Sigma Tau Upsilon Phi Chi Psi Omega'],
  [0x3b1, 'alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho'],
  [0x3c2, 'sigmaf sigma tau upsilon phi chi psi omega'],
  [0x2002, 'ensp emsp - - - - - thinsp - - zwnj zwj lrm rlm'],
  [0x2190, 'larr uarr rarr darr harr'],
  [0x21d0, 'lArr uArr rArr dArr hArr'],
];
/** Each entry is a character followed by its name. */
const NAMED_CHARACTERS = `"quot &amp 'apos <lt >gt ŒOElig œoelig ŠScaron šscaron ŸYuml ƒfnof ˆcirc ˜tilde ϑthetasym ϒupsih ϖpiv
  –ndash —mdash ‘lsquo ’rsquo ‚sbquo “ldquo ”rdquo „bdquo †dagger ‡Dagger •bull …hellip ‰permil ′prime ″Prime ‹lsaquo
  ›rsaquo ‾oline ⁄frasl €euro ℑimage ℘weierp ℜreal ™trade ℵalefsym ↵crarr ∀forall ∂part ∃exist ∅empty ∇nabla ∈isin
  ∉notin ∋ni ∏prod ∑sum −minus ∗lowast √radic ∝prop ∞infin ∠ang ∧and ∨or ∩cap ∪cup ∫int ∴there4 ∼sim ≅cong ≈asymp ≠ne
  ≡equiv ≤le ≥ge ⊂sub ⊃sup ⊄nsub ⊆sube ⊇supe ⊕oplus ⊗otimes ⊥perp ⋅sdot ⌈lceil ⌉rceil ⌊lfloor ⌋rfloor ⟨lang ⟩rang ◊loz
  ♠spades ♣clubs ♥hearts ♦diams`;
/** Browsers read the numbers from 128 to 159 as Windows-1252. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';

const NAMED = new Map([
  ...NAMED_RANGES.flatMap(([first, names]) =>
    names.split(' ').map((name, at) => [name, String.fromCharCode(first + at)] as const),
  ),
  ...NAMED_CHARACTERS.split(/\s+/).map((entry) => [entry.slice(1), entry.charAt(0)] as const),
]);

function fromCodePoint(code: number): string {
  if (code === 0 || code > 0x10ffff) return '\ufffd';
  return WINDOWS_1252[code - 128] ?? String.fromCodePoint(code).toWellFormed();
}

export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d+|x[\da-f]+)|([a-z][a-z\d]{1,8}))(;?)/gi, (written, number, name, semicolon) => {
    if (number) return fromCodePoint(Number(`0${number}`));
    const found = NAMED.get(name);
    // Only the oldest names may go without a semicolon.
    return found && (semicolon || found <= '\xff') ? found : written;
  });
}
