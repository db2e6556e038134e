// What is being looked at. It lives in the address, so that it can be bookmarked and shared.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (to) =>
  `#${new URLSearchParams(Object.entries(to).filter(([, value]) => value))}`;
