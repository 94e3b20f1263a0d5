export default function hello({ name }) {
  return { greeting: `${process.env.GREETING ?? 'Hello'}, ${name}!` };
}
