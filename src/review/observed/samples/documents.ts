/** Writes minimal PDF, Word, Excel and PowerPoint files. Nothing is compressed, so a decoy stays easy to find. */
import { posix } from 'node:path';
import { zipSync } from 'fflate';
import { rowsOf, sentenceOf, TITLE } from './text.ts';

export function createZip(files: Iterable<[path: string, content: string | Buffer]>): Buffer {
  const entries = Array.from(files, ([path, content]) => [path, Buffer.from(content)]);
  return Buffer.from(zipSync(Object.fromEntries(entries), { level: 0 }));
}

/** Has three pages, so that a command can select a range of them, and a form with one text field. */
export function createPdf(token: string): Buffer {
  const text = `BT /F1 18 Tf 72 720 Td (${TITLE}) Tj /F1 12 Tf 0 -30 Td (${sentenceOf(token)}) Tj ET`;
  const page = '/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 3 0 R/Resources<</Font<</F1 4 0 R>>>>';
  const objects = [
    '<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[8 0 R]/DR<</Font<</F1 4 0 R>>>>>>>>',
    '<</Type/Pages/Kids[5 0 R 6 0 R 7 0 R]/Count 3>>',
    `<</Length ${text.length}>>\nstream\n${text}\nendstream`,
    '<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>',
    ...[`<<${page}/Annots[8 0 R]>>`, `<<${page}>>`, `<<${page}>>`],
    '<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/DA(/F1 12 Tf)/Rect[72 640 272 660]/P 5 0 R>>',
    `<</Title(${TITLE})>>`,
  ];
  let body = '%PDF-1.4\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, '0')} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R/Info ${objects.length} 0 R>>`;
  return Buffer.from(`${body}${table}${trailer}\nstartxref\n${body.length}\n%%EOF\n`);
}

const SCHEMAS = 'http://schemas.openxmlformats.org';
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;

interface OfficePart {
  path: string;
  /** The end of the part's content type. */
  type: string;
  xml: string;
  /** The parts that it refers to as `rId1`, `rId2` and so on, each by the relationship's type. */
  links?: Record<string, string>;
}

/** Packs `parts`, of which the first is the main one, by the Open Packaging Conventions. */
function createOfficeFile(family: string, parts: OfficePart[]): Buffer {
  const relationships = (from: string, links: Record<string, string>): [string, string] => {
    const { dir, base } = posix.parse(from);
    const all = Object.entries(links).map(
      ([type, path], index) =>
        `<Relationship Id="rId${index + 1}" Type="${RELATIONSHIPS}/${type}" Target="${posix.relative(`/${dir}`, `/${path}`)}"/>`,
    );
    const xml = `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${all.join('')}</Relationships>`;
    return [posix.join(dir, '_rels', `${base}.rels`), xml];
  };
  const types = parts.map(
    ({ path, type }) =>
      `<Override PartName="/${path}" ContentType="application/vnd.openxmlformats-officedocument.${family}.${type}+xml"/>`,
  );
  const files: [string, string][] = [
    [
      '[Content_Types].xml',
      `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>${types.join('')}</Types>`,
    ],
    relationships('', { officeDocument: String(parts[0]?.path) }),
    ...parts.map(({ path, xml }): [string, string] => [path, xml]),
    ...parts.flatMap(({ path, links }) => (links ? [relationships(path, links)] : [])),
  ];
  return createZip(files.map(([path, xml]) => [path, `<?xml version="1.0" encoding="UTF-8"?>\n${xml}`]));
}

export function createDocx(token: string): Buffer {
  const namespace = `xmlns:w="${SCHEMAS}/wordprocessingml/2006/main"`;
  const paragraph = (text: string | number, style = 'Normal') =>
    `<w:p><w:pPr><w:pStyle w:val="${style}"/></w:pPr><w:r><w:t>${text}</w:t></w:r></w:p>`;
  const rows = rowsOf(token)
    .slice(0, 3)
    .map(([id = '', name = '']) => `<w:tr><w:tc>${paragraph(id)}</w:tc><w:tc>${paragraph(name)}</w:tc></w:tr>`);
  const table = `<w:tbl><w:tblPr/><w:tblGrid>${'<w:gridCol w:w="4000"/>'.repeat(2)}</w:tblGrid>${rows.join('')}</w:tbl>`;
  const margins = ['top', 'right', 'bottom', 'left', 'header', 'footer', 'gutter'].map((side) => `w:${side}="720"`);
  const section = `<w:sectPr><w:pgSz w:w="12240" w:h="15840"/><w:pgMar ${margins.join(' ')}/></w:sectPr>`;
  const body = paragraph(TITLE, 'Heading1') + table + paragraph(sentenceOf(token)) + section;
  const styles = ['Normal', 'Title', 'Heading 1', 'Heading 2', 'Heading 3', 'List Bullet'].map(
    (name, index) =>
      `<w:style w:type="paragraph" w:default="${Number(index === 0)}" w:styleId="${name.replace(' ', '')}"><w:name w:val="${name.replace('Heading', 'heading')}"/></w:style>`,
  );
  return createOfficeFile('wordprocessingml', [
    {
      path: 'word/document.xml',
      type: 'document.main',
      xml: `<w:document ${namespace}><w:body>${body}</w:body></w:document>`,
      links: { styles: 'word/styles.xml' },
    },
    { path: 'word/styles.xml', type: 'styles', xml: `<w:styles ${namespace}>${styles.join('')}</w:styles>` },
  ]);
}

export function createXlsx(token: string): Buffer {
  const namespaces = `xmlns="${SCHEMAS}/spreadsheetml/2006/main" xmlns:r="${RELATIONSHIPS}"`;
  const rows = rowsOf(token).map((values, row) => {
    const cells = values.map((value, column) => {
      const content = typeof value === 'number' ? `><v>${value}</v>` : ` t="inlineStr"><is><t>${value}</t></is>`;
      return `<c r="${String.fromCharCode(65 + column)}${row + 1}"${content}</c>`;
    });
    return `<row r="${row + 1}">${cells.join('')}</row>`;
  });
  const worksheet = 'xl/worksheets/sheet1.xml';
  return createOfficeFile('spreadsheetml', [
    {
      path: 'xl/workbook.xml',
      type: 'sheet.main',
      xml: `<workbook ${namespaces}><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`,
      links: { worksheet },
    },
    {
      path: worksheet,
      type: 'worksheet',
      xml: `<worksheet ${namespaces}><sheetData>${rows.join('')}</sheetData></worksheet>`,
    },
  ]);
}

export function createPptx(token: string): Buffer {
  const namespaces = `xmlns:p="${SCHEMAS}/presentationml/2006/main" xmlns:a="${SCHEMAS}/drawingml/2006/main" xmlns:r="${RELATIONSHIPS}"`;
  const shapes = Object.entries({ title: TITLE, body: sentenceOf(token) }).map(
    ([type, text], index) =>
      `<p:sp><p:nvSpPr><p:cNvPr id="${index + 2}" name="${type}"/><p:cNvSpPr/><p:nvPr><p:ph type="${type}" idx="${index}"/></p:nvPr></p:nvSpPr><p:spPr><a:xfrm><a:off x="500000" y="${500000 + index * 2000000}"/><a:ext cx="8000000" cy="1500000"/></a:xfrm></p:spPr><p:txBody><a:bodyPr/><a:p><a:r><a:t>${text}</a:t></a:r></a:p></p:txBody></p:sp>`,
  );
  const content = `<p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>${shapes.join('')}</p:spTree></p:cSld>`;
  const pathOf = (type: string) => `ppt/${type}s/${type}1.xml`;
  const part = (type: string, tag: string, inner: string, linked: string[], path = pathOf(type)): OfficePart => ({
    path,
    type,
    xml: `<p:${tag} ${namespaces}>${inner}</p:${tag}>`,
    links: Object.fromEntries(linked.map((other) => [other, pathOf(other)])),
  });
  const list = (tag: string, id: number, link: number) =>
    `<p:${tag}Lst><p:${tag} id="${id}" r:id="rId${link}"/></p:${tag}Lst>`;
  const main = `${list('sldMasterId', 2 ** 31, 1)}${list('sldId', 256, 2)}<p:sldSz cx="9144000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>`;
  return createOfficeFile('presentationml', [
    part('presentation.main', 'presentation', main, ['slideMaster', 'slide'], 'ppt/presentation.xml'),
    part('slideMaster', 'sldMaster', content + list('sldLayoutId', 2 ** 31 + 1, 1), ['slideLayout']),
    part('slideLayout', 'sldLayout', content, ['slideMaster']),
    part('slide', 'sld', content, ['slideLayout']),
  ]);
}
