export default () => {
  for (const end = Date.now() + 10_000; Date.now() < end; );
};
